//! How a kind appears as a Crossplane managed resource.

use crate::Fields;
use crate::schema::Paths;

/// What a manifest's external name stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    /// The id that the cloud assigns.
    Assigned,
    /// The same, but the cloud also needs a name in this field. We make one if the file has none.
    AssignedAndNamed(&'static str),
    /// The value of this field, which by default is the manifest's name.
    Field(&'static str),
}

/// A field that a `Ref` or a `Selector` can fill: its path, the target's kind and its output.
pub type Reference = (&'static str, &'static str, &'static str);

#[derive(Clone, Copy, Debug)]
pub struct Manifest {
    /// The provider serves `v1beta1` up to this one.
    pub versions: u8,
    pub naming: Naming,
    pub references: &'static [Reference],
    /// Fields that we do not implement, each with the one value for which that makes no difference.
    /// `kubectl get` prints them.
    pub assumed: &'static [(&'static str, &'static str)],
    /// Fields that steer Terraform and that we have no use for. A note is given if one is set and
    /// that makes a difference.
    pub passed_over: &'static [(&'static str, Option<&'static str>)],
    /// KMS keys that the cloud gives back as ARNs, however they were named.
    pub keys: Paths,
    /// The outputs that go into a connection secret.
    pub connection: Paths,
}

impl Manifest {
    pub const fn new(versions: u8, naming: Naming) -> Self {
        Self {
            versions,
            naming,
            references: &[],
            assumed: &[],
            passed_over: &[],
            keys: &[],
            connection: &["id"],
        }
    }

    /// The external name that `fields` hold, for a kind that is known by a field.
    pub fn name_in<'a>(&self, fields: &'a Fields) -> Option<&'a str> {
        let Naming::Field(field) = self.naming else { return None };
        fields.get(field)?.as_str()
    }

    pub const fn referring(self, references: &'static [Reference]) -> Self {
        Self { references, ..self }
    }

    pub const fn assuming(self, assumed: &'static [(&'static str, &'static str)]) -> Self {
        Self { assumed, ..self }
    }
}
