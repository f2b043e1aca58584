//! Tells managed resources from the other documents that repositories keep beside them.

use std::collections::BTreeMap;
use std::rc::Rc;

use stackdrop_model::Catalog;
use stackdrop_model::diagnostic::nearest;

use super::forms::Form;
use crate::field::Field;

/// These set up Kubernetes or Crossplane, and nothing here needs that.
const PASSED_OVER: [&str; 7] = [
    "Namespace",
    "Provider",
    "ProviderConfig",
    "ClusterProviderConfig",
    "Kustomization",
    "DeploymentRuntimeConfig",
    "ControllerConfig",
];
/// The older provider's kinds that have another name in this one.
const RENAMED: [(&str, &str); 14] = [
    ("database/RDSInstance", "rds/Instance"),
    ("database/DBSubnetGroup", "rds/SubnetGroup"),
    ("rds/DBInstance", "rds/Instance"),
    ("ec2/Address", "ec2/EIP"),
    ("ec2/Volume", "ec2/EBSVolume"),
    ("elbv2/LoadBalancer", "elbv2/LB"),
    ("elbv2/Listener", "elbv2/LBListener"),
    ("elbv2/TargetGroup", "elbv2/LBTargetGroup"),
    ("autoscaling/AutoScalingGroup", "autoscaling/AutoscalingGroup"),
    ("identity/IAMRole", "iam/Role"),
    ("identity/IAMPolicy", "iam/Policy"),
    ("identity/IAMRolePolicyAttachment", "iam/RolePolicyAttachment"),
    ("storage/S3Bucket", "s3/Bucket"),
    ("s3/S3Bucket", "s3/Bucket"),
];
const RENDER: &str =
    "run `crossplane render` on it, and apply the managed resources that it prints";

/// The items of a `List`, and any other document as it is.
pub fn items_of<'a>(document: &Field<'a>) -> Vec<Field<'a>> {
    let is_list = document.get("kind").peek().is_some_and(|kind| kind.ends_with("List"))
        && document.get("items").is_present();
    if is_list {
        document.get("items").items().iter().map(Field::rooted).collect()
    } else {
        vec![document.clone()]
    }
}

pub fn is_secret(document: &Field) -> bool {
    document.get("kind").peek() == Some("Secret") && document.get("apiVersion").peek() == Some("v1")
}

fn service_of(api_version: &str) -> Option<&str> {
    let (group, _) = api_version.split_once('/')?;
    [".aws.upbound.io", ".aws.m.upbound.io"].iter().find_map(|domain| group.strip_suffix(domain))
}

/// Whether a document is the AWS provider's, whatever its kind.
pub fn is_managed(document: &Field) -> bool {
    document.get("apiVersion").peek().and_then(service_of).is_some()
}

pub enum Sort {
    Managed {
        form: Rc<Form>,
        namespaced: bool,
    },
    /// With its kind.
    PassedOver(String),
}

pub struct Sorter<'a> {
    catalog: &'a Catalog,
    forms: BTreeMap<String, Option<Rc<Form>>>,
}

impl<'a> Sorter<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, forms: BTreeMap::new() }
    }

    /// `None` for a document that has been refused.
    pub fn sort(&mut self, document: &Field) -> Option<Sort> {
        let (kind_field, version_field) =
            (document.get("kind").required(), document.get("apiVersion").required());
        let (kind, api_version) = kind_field.verbatim().zip(version_field.verbatim())?;
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        let Some(service) = service_of(&api_version) else {
            if PASSED_OVER.contains(&kind.as_str()) {
                return Some(Sort::PassedOver(kind.value));
            }
            kind_field.refuse(self.why_not(document, group, &kind));
            return None;
        };
        let name = format!("{service}/{}", kind.value);
        let form = self
            .forms
            .entry(name.clone())
            .or_insert_with(|| Form::of(self.catalog, &name).map(Rc::new));
        let Some(form) = form.clone() else {
            kind_field.refuse(self.unknown(service, &name));
            return None;
        };
        if !form.api_versions().contains(&api_version) {
            version_field.refuse(format!(
                "{} is served as {}",
                kind.value,
                form.api_versions().join(", ")
            ));
        }
        Some(Sort::Managed { form, namespaced: group.ends_with(".m.upbound.io") })
    }

    fn unknown(&self, service: &str, name: &str) -> String {
        let kinds = Form::kinds(self.catalog);
        let siblings: Vec<_> =
            kinds.iter().filter_map(|kind| kind.strip_prefix(service)?.strip_prefix('/')).collect();
        let written = name.split('/').next_back().unwrap_or_default();
        let hint = nearest(written, siblings.iter().copied())
            .map(|near| format!(" Did you mean `{near}`?"))
            .unwrap_or_default();
        match service {
            "opsworks" => format!(
                "AWS has shut OpsWorks down, so nothing can make {name}. Only a Stack has live equivalents"
            ),
            _ if siblings.is_empty() => {
                format!("stackdrop has no kind {name}. Its kinds are {}", kinds.join(", "))
            }
            _ => format!(
                "stackdrop has no kind {name}.{hint} Its {service} kinds are {}",
                siblings.join(", ")
            ),
        }
    }

    fn why_not(&self, document: &Field, group: &str, kind: &str) -> String {
        if is_secret(document) {
            return "a Secret must not be uploaded. `stackdrop apply` moves one that is a document of its own to Secrets Manager, or use `stackdrop secret put`".into();
        }
        if let Some(service) = group.strip_suffix(".aws.crossplane.io") {
            let old = format!("{service}/{kind}");
            let new =
                RENAMED.iter().find(|(name, _)| *name == old).map_or(old.as_str(), |(_, new)| new);
            let (service, name) = new.split_once('/').unwrap_or_default();
            let lacking = if Form::kinds(self.catalog).contains(&new) {
                ""
            } else {
                ", which stackdrop does not have"
            };
            return format!(
                "{kind} of {group} belongs to Crossplane's older AWS provider, whose fields differ. Its equivalent is {name} of {service}.aws.upbound.io{lacking}"
            );
        }
        let spec = document.get("spec");
        let is_provided = spec.get("forProvider").is_present();
        match group {
            "apiextensions.crossplane.io" | "pkg.crossplane.io" => format!(
                "stackdrop does not compose, so it cannot use a {kind}. Take the composite resource, {RENDER}"
            ),
            _ if is_provided => {
                format!("{kind} of {group} is another provider's. stackdrop runs *.aws.upbound.io")
            }
            _ if group.contains('.') && !group.ends_with("k8s.io") => format!(
                "unknown kind `{kind}` of {group}. If it is a claim or a composite resource, {RENDER}"
            ),
            _ => format!(
                "unknown kind `{kind}`; stackdrop runs the managed resources of *.aws.upbound.io, and no Kubernetes objects"
            ),
        }
    }
}
