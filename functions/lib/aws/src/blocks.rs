//! Nested fields that mirror one of the SDK's structs, declared once and converted both ways.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aws_sdk_ec2::types::Tag;

use crate::kind::{SecretRef, Tags};

/// A field, as a member of a request.
pub trait Put<T> {
    fn put(&self) -> T;
}

/// A field, from a member of a reply.
pub trait Take<T>: Sized {
    fn take(member: &T) -> Self;

    /// AWS may send an empty text or struct for none.
    fn is_blank(&self) -> bool {
        false
    }
}

pub fn take<T, F: Take<T>>(member: &T) -> F {
    F::take(member)
}

/// Declares structs, with the SDK's types that each goes `to` and comes `from`. A field that the
/// SDK names otherwise is written `ours = theirs`.
macro_rules! blocks {
    ($($(#[$doc:meta])* $name:ident to [$($request:ty),*] from [$($reply:ty),*] $fields:tt)+) => {$(
        blocks!(@declare $(#[$doc])* $name $fields);
        $(blocks!(@put $name, $request, $fields);)*
        $(blocks!(@take $name, $reply, $fields);)*
    )+};
    (@declare $(#[$doc:meta])* $name:ident { $($field:ident $(= $member:ident)?: $type:ty),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase", deny_unknown_fields, default)]
        pub struct $name { $(pub $field: $type),+ }
    };
    (@put $name:ident, $request:ty, { $($field:ident $(= $member:ident)?: $type:ty),+ $(,)? }) => {
        #[allow(deprecated, reason = "files still use what AWS has deprecated")]
        impl $crate::blocks::Put<$request> for $name {
            fn put(&self) -> $request {
                let mut request = <$request>::builder().build();
                $(blocks!(@member request, $field $($member)?) = $crate::blocks::Put::put(&self.$field);)+
                request
            }
        }
    };
    (@take $name:ident, $reply:ty, { $($field:ident $(= $member:ident)?: $type:ty),+ $(,)? }) => {
        #[allow(deprecated, reason = "files still use what AWS has deprecated")]
        impl $crate::blocks::Take<$reply> for $name {
            fn take(reply: &$reply) -> Self {
                Self { $($field: $crate::blocks::take(&blocks!(@member reply, $field $($member)?))),+ }
            }

            fn is_blank(&self) -> bool {
                *self == Self::default()
            }
        }
    };
    (@member $holder:ident, $field:ident) => { $holder.$field };
    (@member $holder:ident, $field:ident $member:ident) => { $holder.$member };
}

impl<E: for<'a> From<&'a str>> Put<E> for String {
    fn put(&self) -> E {
        self.as_str().into()
    }
}

impl<E: ToString> Take<E> for String {
    fn take(member: &E) -> Self {
        member.to_string()
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

macro_rules! as_they_are {
    ($($type:ty),+) => {$(
        impl Put<$type> for $type {
            fn put(&self) -> $type {
                *self
            }
        }

        impl Take<$type> for $type {
            fn take(member: &$type) -> Self {
                *member
            }
        }
    )+};
}

as_they_are!(bool, i32, i64);

impl<T, F: Put<T>> Put<Option<T>> for Option<F> {
    fn put(&self) -> Option<T> {
        self.as_ref().map(F::put)
    }
}

impl<T, F: Take<T>> Take<Option<T>> for Option<F> {
    fn take(member: &Option<T>) -> Self {
        member.as_ref().map(F::take).filter(|field| !field.is_blank())
    }
}

macro_rules! lists {
    ($($list:ident),+) => {$(
        impl<T, F: Put<T>> Put<Option<Vec<T>>> for $list<F> {
            fn put(&self) -> Option<Vec<T>> {
                (!self.is_empty()).then(|| self.iter().map(F::put).collect())
            }
        }

        impl<T, F: Take<T> + Ord> Take<Option<Vec<T>>> for $list<F> {
            fn take(member: &Option<Vec<T>>) -> Self {
                member.iter().flatten().map(F::take).collect()
            }
        }
    )+};
}

lists!(Vec, BTreeSet);

impl Put<Option<Vec<Tag>>> for Tags {
    fn put(&self) -> Option<Vec<Tag>> {
        Some(crate::ec2::tag_list(self))
    }
}

impl Take<Option<Vec<Tag>>> for Tags {
    fn take(member: &Option<Vec<Tag>>) -> Self {
        crate::ec2::read_tags(member.as_deref().unwrap_or_default())
    }
}

impl Put<Option<HashMap<String, String>>> for BTreeMap<String, String> {
    fn put(&self) -> Option<HashMap<String, String>> {
        (!self.is_empty()).then(|| self.clone().into_iter().collect())
    }
}

impl Take<Option<HashMap<String, String>>> for BTreeMap<String, String> {
    fn take(member: &Option<HashMap<String, String>>) -> Self {
        member.clone().into_iter().flatten().collect()
    }
}

/// A secret's value is fetched only for the call that sends it, and AWS never gives it back.
impl Put<String> for SecretRef {
    fn put(&self) -> String {
        String::new()
    }
}

impl Take<String> for SecretRef {
    fn take(_: &String) -> Self {
        Self::Stored { name: String::new(), version: None }
    }

    fn is_blank(&self) -> bool {
        true
    }
}
