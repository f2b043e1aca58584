//! What the engine knows about a kind, as data.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::access::Access;
use crate::manifest::Manifest;
use crate::safeguard::Safeguard;
use crate::{Fields, Shape, value};

/// The region of a kind that has none.
pub const GLOBAL: &str = "global";
/// A record holds up to five copies of its fields, and must fit the table's 400 KB.
const LARGEST_FIELDS: usize = 64 * 1024;

/// What a resource holds that applying its file again cannot bring back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    None,
    /// A host's disks. Its own manifest may replace or remove it, and an undo deletes it.
    Disks,
    /// It is never replaced, and an undo deletes it.
    Cluster,
    /// It is never replaced, and an undo deletes it only if nothing would be lost.
    Store,
}

/// How a resource is found again when the reply to its create is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Only by its ownership tag. A second create makes a second resource.
    Tag,
    /// By its ownership tag, and a create with the same client token is harmless.
    Token,
    /// By its unique name; the ownership tag says whether it is ours.
    Name,
    /// By its fields, inside a parent that we own.
    Child,
    /// By name. Others use it too, so it is made if absent and never changed or deleted.
    Shared,
}

/// A provider's rate limit, as a token bucket that every invocation draws on.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// Kinds that name one bucket share it. Without a name, each verb of the kind has its own.
    pub bucket: Option<&'static str>,
    pub burst: u32,
    pub per_second: f64,
}

impl Pace {
    pub const fn new(burst: u32, per_second: f64) -> Self {
        Self { bucket: None, burst, per_second }
    }

    pub const fn shared(bucket: &'static str, burst: u32, per_second: f64) -> Self {
        Self { bucket: Some(bucket), burst, per_second }
    }
}

/// Field names. A nested field is written `outer.inner`, and a name covers all that is under it.
pub type Paths = &'static [&'static str];

/// A field that is drift only outside the bounds which two others give.
#[derive(Clone, Copy, Debug)]
pub struct Floating {
    pub field: &'static str,
    pub least: &'static str,
    pub most: &'static str,
}

/// Given a resource's fields and those of one that it refers to, whether it follows that one's changes.
pub type Follows = fn(&Fields, &Fields) -> bool;

#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub kind: &'static str,
    pub identity: Identity,
    pub tagged: bool,
    pub data: Data,
    /// It holds `data` only while this flag is set.
    pub data_if: Option<&'static str>,
    /// The cloud refuses to delete one that has contents.
    pub deleted_only_if_empty: bool,
    /// The fields that protect its data, or its parent's.
    pub safeguards: &'static [Safeguard],
    /// The fields that give access, which the guards judge.
    pub access: &'static [Access],
    /// It has no region.
    pub global: bool,
    /// For a child, the field that names what it is inside.
    pub parent: Option<&'static str>,
    /// A child that its parent always has. A delete puts its default back.
    pub resets: bool,
    /// What the user should know of one that has been deleted.
    pub after_delete: Option<&'static str>,
    /// `None` for a kind that only a format's expansion makes.
    pub manifest: Option<Manifest>,
    /// Its type in Terraform's AWS provider.
    pub terraform: Option<&'static str>,
    /// Changing one of these takes a new resource.
    pub replaces: Paths,
    /// The same, except that one which is unset can be set in place.
    pub replaces_once_set: Paths,
    /// The same, while the flag that comes first is set.
    pub replaces_if: Option<(&'static str, Paths)>,
    /// Changing one of these in place interrupts its service, as the words say.
    pub interrupts: Option<(Paths, &'static str)>,
    /// The cloud chooses these when they are not set.
    pub computed: Paths,
    /// The cloud does not give these back, so the value last applied stands in.
    pub unread: Paths,
    /// A number that others move. It is sent only when the file changes it.
    pub floats: Option<Floating>,
    /// These say where to find something, and are never compared.
    pub uncompared: Paths,
    /// Numbers and versions that can rise in place and never fall.
    pub grows: Paths,
    /// Maps of tags other than `tags`.
    pub other_tags: Paths,
    /// Two resources cannot agree on all of these.
    pub unique: Paths,
    /// A CIDR block that must not overlap among resources that agree on `unique`.
    pub exclusive_block: Option<&'static str>,
    /// The field that holds its name, if a copy under another name can serve its users for a while.
    pub stand_in: Option<&'static str>,
    /// Lists from which a resource can be taken for a while, each with how many must remain.
    pub detachable: &'static [(&'static str, usize)],
    /// How many a parent takes, under the cloud's default quota.
    pub most_in_parent: Option<usize>,
    /// How others write it out, with `{account}`, `{region}` and its fields' names in braces. An
    /// ARN is given from its service on.
    pub address: Option<&'static str>,
    /// A change to what these fields refer to is passed on, although they stay the same.
    pub follows: Option<(Paths, Follows)>,
    /// References from these fields wait for "ready". Others wait for "exists".
    pub awaits_ready: Paths,
    /// Every edge from it waits for "ready".
    pub awaits_all: bool,
    /// References from these fields do not stop their target from being deleted.
    pub loose: Paths,
    /// Resources that agree on these are created, or deleted, by one call.
    pub batch_by: Paths,
    /// One call can make the same change to the tags of many.
    pub retags_together: bool,
    /// Outputs that an update changes.
    pub volatile_outputs: Paths,
    /// A field that changes in place, and the outputs that repeat it.
    pub echoes: Option<(&'static str, Paths)>,
    /// Usual times, which order the work and space the polls.
    pub seconds_to_ready: u32,
    pub seconds_to_go: u32,
    pub pace: Pace,
    /// Its fields other than `tags`.
    pub shape: fn() -> Shape,
    /// Checks fields other than `tags`, fills in defaults, and gives equal meanings one spelling.
    pub normalize: fn(Fields) -> Result<Fields, String>,
}

impl Schema {
    /// A tagged kind that is ready at once, with EC2's usual limit on writes.
    pub const fn new(kind: &'static str, identity: Identity) -> Self {
        Self {
            kind,
            identity,
            tagged: true,
            data: Data::None,
            data_if: None,
            deleted_only_if_empty: false,
            safeguards: &[],
            access: &[],
            global: false,
            parent: None,
            resets: false,
            after_delete: None,
            manifest: None,
            terraform: None,
            replaces: &[],
            replaces_once_set: &[],
            replaces_if: None,
            interrupts: None,
            computed: &[],
            unread: &[],
            floats: None,
            uncompared: &[],
            grows: &[],
            other_tags: &[],
            unique: &[],
            exclusive_block: None,
            stand_in: None,
            detachable: &[],
            most_in_parent: None,
            address: None,
            follows: None,
            awaits_ready: &[],
            awaits_all: false,
            loose: &[],
            batch_by: &[],
            retags_together: false,
            volatile_outputs: &[],
            echoes: None,
            seconds_to_ready: 0,
            seconds_to_go: 0,
            pace: Pace::new(50, 5.0),
            shape: || Shape::Block(Vec::new()),
            normalize: Ok,
        }
    }

    /// A kind that is found inside `parent`, and has no tags.
    pub const fn child(kind: &'static str, parent: &'static str) -> Self {
        Self { tagged: false, parent: Some(parent), ..Self::new(kind, Identity::Child) }
    }

    /// Resolved fields in the form in which they are compared and recorded.
    pub fn canonical(&self, mut fields: Fields) -> Result<Fields, String> {
        if !self.tagged {
            return (self.normalize)(fields);
        }
        let tags = value::to_fields(value::tags_of(&fields));
        fields.remove("tags");
        let mut fields = (self.normalize)(fields)?;
        fields.insert("tags".into(), tags.into());
        Ok(fields)
    }

    pub fn is_floating(&self, field: &str) -> bool {
        self.floats.is_some_and(|floating| floating.field == field)
    }

    /// Equal for resources that one call can cover. `None` if the kind has no such call.
    pub fn batch_key(&self, fields: &Fields) -> Option<String> {
        (!self.batch_by.is_empty()).then(|| pick(fields, self.batch_by))
    }
}

/// Refuses canonical fields that a record could not hold.
pub fn check_size(fields: &Fields) -> Result<(), String> {
    let sizes = fields.iter().map(|(name, value)| (value::to_json(value).len(), name));
    let sizes = Vec::from_iter(sizes);
    match sizes.iter().max() {
        Some((_, largest)) if sizes.iter().map(|size| size.0).sum::<usize>() > LARGEST_FIELDS => {
            Err(format!("its fields pass the limit of 64 KiB; shorten {largest}"))
        }
        _ => Ok(()),
    }
}

/// The values of some fields, as one string.
pub fn pick(fields: &Fields, names: Paths) -> String {
    let values: Vec<Option<&Value>> = names.iter().map(|name| fields.get(*name)).collect();
    value::to_json(&values)
}

/// Whether `path` is one of `paths`, or lies under one.
pub fn covers(paths: &[&str], path: &str) -> bool {
    paths.iter().any(|known| {
        path.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

/// The schema of every kind that this build can manage.
#[derive(Clone, Debug, Default)]
pub struct Catalog(BTreeMap<&'static str, Schema>);

impl Catalog {
    pub fn get(&self, kind: &str) -> Result<&Schema, String> {
        self.0.get(kind).ok_or_else(|| format!("this version of stackdrop has no kind {kind}"))
    }

    pub fn schemas(&self) -> impl Iterator<Item = &Schema> {
        self.0.values()
    }
}

impl FromIterator<Schema> for Catalog {
    fn from_iter<I: IntoIterator<Item = Schema>>(schemas: I) -> Self {
        Self(schemas.into_iter().map(|schema| (schema.kind, schema)).collect())
    }
}
