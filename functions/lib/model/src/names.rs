//! Names, and the bucket keys made from them.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

name! {
    /// A file's key under `stacks/`, less its extension.
    StackName
}
name! {
    /// What a revision calls a resource.
    ResourceId
}
name! {
    /// Names one record. A rename keeps the key; a replacement gets a new one.
    RecordKey
}
name! {
    /// Names one attempt to carry out a request.
    RunId
}

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const LONGEST_STACK_NAME: usize = 100;

impl StackName {
    /// The stack that an object would define, going by its key alone.
    pub fn from_source_key(key: &str) -> Option<Self> {
        let (name, extension) = key.strip_prefix("stacks/")?.rsplit_once('.')?;
        let known = EXTENSIONS.contains(&extension.to_ascii_lowercase().as_str());
        (known && !name.is_empty()).then(|| name.into())
    }

    /// The stack and plan hash that an approval object names.
    pub fn from_approval_key(key: &str) -> Option<(Self, &str)> {
        let (name, hash) = key.strip_prefix("approvals/")?.rsplit_once('/')?;
        Some((name.into(), hash))
    }

    /// Refuses a name that could not be a tag value or part of a key.
    pub fn check(&self) -> Result<(), String> {
        let allowed = |c: char| c.is_alphanumeric() || " -_./".contains(c);
        if let Some(bad) = self.0.chars().find(|c| !allowed(*c)) {
            return Err(format!(
                "the stack name holds {bad:?}; use letters, digits, spaces and - _ . /"
            ));
        }
        if self.0.len() > LONGEST_STACK_NAME {
            return Err(format!("the stack name is longer than {LONGEST_STACK_NAME} bytes"));
        }
        if self.0.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err("the stack name has an empty, `.` or `..` part".into());
        }
        Ok(())
    }

    /// The name without slashes, so that no stack's prefix contains another's.
    pub fn escaped(&self) -> String {
        let escape = |byte: u8| match byte {
            b'-' | b'_' | b'.' => char::from(byte).to_string(),
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("={byte:02X}"),
        };
        self.0.bytes().map(escape).collect()
    }

    pub fn status_key(&self) -> String {
        format!("status/{self}.json")
    }

    pub fn approval_key(&self, plan_hash: &str) -> String {
        format!("approvals/{self}/{plan_hash}")
    }

    pub fn history_key(&self, revision: u32) -> String {
        format!("revisions/{self}/{revision}.json")
    }

    /// The Secrets Manager name of one of this stack's secrets.
    pub fn secret(&self, name: &str) -> String {
        format!("stackdrop/{}/{name}", self.escaped())
    }
}

/// A field's name as Terraform and Alibaba's container service spell it.
pub fn snake_case(name: &str) -> String {
    let words = name.char_indices().flat_map(|(at, c)| {
        (at > 0 && c.is_ascii_uppercase())
            .then_some('_')
            .into_iter()
            .chain([c.to_ascii_lowercase()])
    });
    words.collect()
}

/// SHA-256, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The first `length` digits of the hash of a value's JSON form.
pub fn fingerprint(value: &impl Serialize, length: usize) -> String {
    let mut hash = digest(crate::value::to_json(value));
    hash.truncate(length);
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_name_stacks() {
        let name = |key| StackName::from_source_key(key).map(|name| name.0);
        assert_eq!(name("stacks/team-a/prod.yaml").as_deref(), Some("team-a/prod"));
        assert_eq!(name("stacks/v1.2.YML").as_deref(), Some("v1.2"));
        assert_eq!(name("stacks/boot.sh"), None);
        assert_eq!(name("status/prod.json"), None);
    }

    #[test]
    fn one_stacks_secrets_are_not_under_anothers_prefix() {
        let inner = StackName::from("team-a/prod").secret("key");
        assert_eq!(inner, "stackdrop/team-a=2Fprod/key");
        assert!(!inner.starts_with(&StackName::from("team-a").secret("")));
    }

    #[test]
    fn names_that_cannot_be_tags_are_refused() {
        assert_eq!(StackName::from("équipe a/prod").check(), Ok(()));
        for bad in ["a*", "a//b", "../a", &"a".repeat(101)] {
            assert!(StackName::from(bad).check().is_err(), "{bad}");
        }
    }
}
