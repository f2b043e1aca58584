//! All of a manifest but its provider's fields: who it is, and how it is to be handled.

use std::collections::BTreeMap;
use std::rc::Rc;

use stackdrop_model::manifest::Naming;
use stackdrop_model::names::fingerprint;
use stackdrop_model::{Claim, Handling, Identity, ResourceId, StackName, Tags};

use super::forms::Form;
use super::policies;
use crate::field::{Field, Located};

/// Kubernetes keeps these for itself, and `kubectl get` prints them.
const BOOKKEEPING: [&str; 10] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub struct Header<'a> {
    pub form: Rc<Form>,
    pub document: Field<'a>,
    pub id: ResourceId,
    pub name: String,
    /// `None` for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub labels: Tags,
    pub external: Option<String>,
    pub handling: Handling,
    pub for_provider: Field<'a>,
    pub init_provider: Field<'a>,
    pub provider_config: Option<Located>,
    pub write_secret: Field<'a>,
    pub publish_details: Field<'a>,
}

/// As `kubectl get` names it, less the provider's domain: `vpc.ec2/main`.
pub fn id_of(kind: &str, namespace: Option<&str>, name: &str) -> ResourceId {
    let (group, kind) = kind.split_once('/').unwrap_or_default();
    let namespace = namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{}.{group}/{namespace}{name}", kind.to_lowercase()).into()
}

pub fn object_name(field: &Field) -> Option<String> {
    let is_name = |text: &str| {
        !text.is_empty()
            && text.len() <= 253
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    };
    field.matching("a name of letters, digits, hyphens and dots", is_name).map(|name| name.value)
}

pub fn texts(field: &Field) -> Tags {
    field
        .entries()
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value.text_or_empty()?)))
        .collect()
}

impl<'a> Header<'a> {
    /// `generated` counts the manifests that have shared each `generateName`.
    pub fn read(
        document: &Field<'a>,
        form: Rc<Form>,
        namespaced: bool,
        stack: &StackName,
        generated: &mut BTreeMap<String, u32>,
    ) -> Option<Self> {
        let [_, _, metadata, spec, _] =
            document.fields(["apiVersion", "kind", "metadata", "spec", "status"]);
        let metadata = metadata.required().without(&BOOKKEEPING);
        let [name, prefix, namespace, labels, annotations] =
            metadata.fields(["name", "generateName", "namespace", "labels", "annotations"]);
        let [
            for_provider,
            init_provider,
            management,
            deletion,
            config,
            old_config,
            write_secret,
            publish_details,
        ] = spec.required().fields([
            "forProvider",
            "initProvider",
            "managementPolicies",
            "deletionPolicy",
            "providerConfigRef",
            "providerRef",
            "writeConnectionSecretToRef",
            "publishConnectionDetailsTo",
        ]);
        if namespaced && deletion.is_set() {
            deletion.refuse("a namespaced kind has no deletionPolicy; leave Delete out of managementPolicies instead");
        }
        let name = match prefix.is_set() && !name.is_set() {
            true => object_name(&prefix).map(|prefix| {
                let count = generated.entry(format!("{} {prefix}", form.kind)).or_default();
                *count += 1;
                // `crossplane render` says which of a composition's resources this is.
                let role = annotations.get("crossplane.io/composition-resource-name").peek();
                format!("{prefix}{}", fingerprint(&(stack, role.ok_or(*count)), 5))
            }),
            false => object_name(&name.required()),
        }?;
        let namespace = namespaced.then(|| object_name(&namespace).unwrap_or("default".into()));
        let annotations = texts(&annotations);
        let external =
            annotations.get("crossplane.io/external-name").filter(|name| !name.is_empty()).cloned();
        let mut handling = policies::read(&management, &deletion);
        handling.paused |=
            annotations.get("crossplane.io/paused").is_some_and(|paused| paused == "true");
        handling.claim = claim(&form, &name, external.as_deref(), &handling);
        let [config_name, _, _] =
            if config.is_set() { config } else { old_config }.fields(["name", "kind", "policy"]);
        Some(Self {
            id: id_of(form.kind, namespace.as_deref(), &name),
            form,
            document: document.clone(),
            name,
            namespace,
            labels: texts(&labels),
            external,
            handling,
            for_provider: for_provider.required(),
            init_provider,
            provider_config: config_name.verbatim(),
            write_secret,
            publish_details,
        })
    }

    /// The field that holds the resource's name in the cloud, and that name, if the manifest's own
    /// name or its external name gives it.
    pub fn cloud_name(&self) -> Option<(&'static str, &str)> {
        match (self.form.manifest.naming, &self.external) {
            // Older versions of the provider put a policy's ARN there.
            (Naming::Field(field), Some(arn)) if arn.starts_with("arn:") => {
                Some((field, arn.rsplit('/').next()?))
            }
            (Naming::Field(field), external) => {
                Some((field, external.as_ref().unwrap_or(&self.name)))
            }
            (Naming::AssignedAndNamed(field), Some(name))
                if self.handling.claim == Claim::Named =>
            {
                Some((field, name))
            }
            _ => None,
        }
    }
}

fn claim(form: &Form, name: &str, external: Option<&str>, handling: &Handling) -> Claim {
    let identity = form.schema.map_or(Identity::Child, |schema| schema.identity);
    let is_found_by_name = identity == Identity::Name;
    match (external, form.manifest.naming) {
        (Some(_), Naming::Field(_)) => Claim::Named,
        (Some(external), Naming::AssignedAndNamed(_))
            if is_found_by_name && !is_assigned(external) =>
        {
            Claim::Named
        }
        (Some(external), _) => Claim::Id(external.to_owned()),
        (None, _) if handling.paused => Claim::Own,
        // To look at something is not to take it, so a default name will do.
        (None, _)
            if handling.is_read_only() && (is_found_by_name || identity == Identity::Child) =>
        {
            Claim::Named
        }
        (None, _) => Claim::Free(name.to_owned()),
    }
}

/// Whether AWS made this up, as it does an ARN, a queue's URL and a template's or a database's id.
fn is_assigned(external: &str) -> bool {
    let is_id = |prefix, is_digit: fn(&char) -> bool| {
        external
            .strip_prefix(prefix)
            .is_some_and(|rest| rest.len() >= 17 && rest.chars().all(|c| is_digit(&c)))
    };
    external.contains(':')
        || is_id("lt-", char::is_ascii_hexdigit)
        || is_id("db-", |c| c.is_ascii_uppercase() || c.is_ascii_digit())
}
