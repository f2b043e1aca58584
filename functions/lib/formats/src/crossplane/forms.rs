//! Each kind as a manifest writes it. That is its schema's own shape, but for a few dialects.

use stackdrop_model::manifest::{Manifest, Naming, Reference};
use stackdrop_model::shape::Member;
use stackdrop_model::{Catalog, Schema, Shape};

use super::{dialects, opsworks};

pub struct Form {
    pub kind: &'static str,
    pub manifest: Manifest,
    pub references: Vec<Reference>,
    /// The fields of `forProvider`.
    pub members: Vec<Member>,
    /// `None` for a kind that becomes others.
    pub schema: Option<Schema>,
}

pub fn optional(name: &str, shape: Shape) -> Member {
    Member { name: name.to_owned(), shape, required: false }
}

impl Form {
    pub fn kinds(catalog: &Catalog) -> Vec<&'static str> {
        let own =
            catalog.schemas().filter(|schema| schema.manifest.is_some()).map(|schema| schema.kind);
        let mut kinds: Vec<_> = own.chain([dialects::RULES, opsworks::KIND]).collect();
        kinds.sort_unstable();
        kinds
    }

    pub fn of(catalog: &Catalog, kind: &str) -> Option<Self> {
        let mut form = match kind {
            dialects::RULES => dialects::rules_form(),
            opsworks::KIND => opsworks::form(),
            _ => {
                let schema = *catalog.get(kind).ok()?;
                let mut form =
                    Self::new(schema.kind, schema.manifest?, (schema.shape)(), schema.tagged);
                if let Naming::Field(name) = form.manifest.naming {
                    form.members.retain(|member| member.name != name);
                }
                Self { schema: Some(schema), ..form }
            }
        };
        form.members
            .push(Member { required: !form.is_global(), ..optional("region", Shape::Text) });
        dialects::adjust(&mut form);
        Some(form)
    }

    pub fn new(kind: &'static str, manifest: Manifest, shape: Shape, tagged: bool) -> Self {
        let mut members = shape.members().to_vec();
        members.extend(tagged.then(|| optional("tags", Shape::Map(Box::new(Shape::Text)))));
        Self { kind, manifest, references: manifest.references.to_vec(), members, schema: None }
    }

    pub fn is_global(&self) -> bool {
        self.schema.is_some_and(|schema| schema.global)
    }

    pub fn reference(&self, path: &str) -> Option<Reference> {
        self.references.iter().copied().find(|reference| reference.0 == path)
    }

    /// The provider serves every version of a cluster-scoped kind, and one of a namespaced one.
    pub fn api_versions(&self) -> Vec<String> {
        let group = self.kind.split('/').next().unwrap_or_default();
        let cluster_scoped = (1..=self.manifest.versions)
            .map(|number| format!("{group}.aws.upbound.io/v1beta{number}"));
        cluster_scoped.chain([format!("{group}.aws.m.upbound.io/v1beta1")]).collect()
    }
}

/// The key under which a manifest writes a field.
pub fn key_of(member: &Member) -> String {
    match member.shape {
        Shape::Secret => format!("{}SecretRef", member.name),
        _ => member.name.clone(),
    }
}

/// The keys that refer to another resource in a field's place. Go drops a list's `s` from some.
pub fn reference_keys(member: &Member) -> Vec<String> {
    let name = &member.name;
    let (stems, suffix) = match member.shape {
        Shape::List(_) => (vec![name.strip_suffix('s').unwrap_or(name), name], "Refs"),
        _ => (vec![name.as_str()], "Ref"),
    };
    let mut keys: Vec<_> = stems
        .iter()
        .flat_map(|stem| [format!("{stem}{suffix}"), format!("{stem}Selector")])
        .collect();
    keys.truncate(if stems.first() == stems.last() { 2 } else { 4 });
    keys
}
