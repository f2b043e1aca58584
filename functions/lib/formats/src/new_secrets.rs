//! `apply` stores a secret's new value as a pending version, which nothing reads. The upload's plan
//! shows it, and its run makes it current.

use std::collections::BTreeSet;

use serde_json::json;
use stackdrop_engine::cloud::{Fault, FaultKind};
use stackdrop_engine::reader::{Input, ReadError};
use stackdrop_model::graph::{Amendment, Belonging};
use stackdrop_model::secret::{replace_secrets, secrets_in};
use stackdrop_model::value::to_fields;
use stackdrop_model::{Blueprint, Diagnostic, SecretRef};

use crate::Formats;

pub const KIND: &str = "secretsmanager/Secret";
/// Stands, in a preview, for the version that `apply` would store.
pub const UNSTORED: &str = "new";

fn unreadable(fault: Fault) -> ReadError {
    match fault.kind {
        FaultKind::Refused => ReadError::Invalid(vec![Diagnostic::new(format!(
            "a secret could not be checked: {fault}"
        ))]),
        _ => ReadError::Unavailable(fault.to_string()),
    }
}

impl Formats {
    /// Points the fields that name a secret at the new value which came with the upload.
    pub(crate) async fn take_new_secrets(
        &self,
        blueprint: &mut Blueprint,
        input: &Input<'_>,
    ) -> Result<(), ReadError> {
        if input.new_secrets.is_none() && self.promised.is_empty() {
            return Ok(());
        }
        let secrets =
            blueprint.graph.resources.values().flat_map(|resource| secrets_in(&resource.fields));
        let names = BTreeSet::from_iter(secrets.filter_map(|(_, secret)| secret.into_name()));
        for name in names {
            let secret = Belonging {
                id: format!("secret/{}", name.trim_start_matches(&input.stack.secret(""))).into(),
                kind: KIND.into(),
                region: self.lookup.home().region.clone(),
                physical_id: name.clone(),
            };
            let Some(amendment) = self.amendment(input, secret, None).await? else { continue };
            let version = amendment.after["version"].as_str().map(str::to_owned);
            for resource in blueprint.graph.resources.values_mut() {
                replace_secrets(&mut resource.fields, &|secret| match secret {
                    SecretRef::Stored { name: other, .. } if other == name => {
                        Some(SecretRef::Stored { name: other, version: version.clone() })
                    }
                    secret => Some(secret),
                });
            }
            blueprint.amendments.push(amendment);
        }
        Ok(())
    }

    /// The change that makes a secret's new value current, if one came with the upload.
    pub(crate) async fn amendment(
        &self,
        input: &Input<'_>,
        of: Belonging,
        kms_key: Option<&str>,
    ) -> Result<Option<Amendment>, ReadError> {
        let promised = self.promised.contains(&of.physical_id).then_some(UNSTORED);
        let Some(version) = promised.or(input.new_secrets) else { return Ok(None) };
        let found =
            self.lookup.own_secret(&of.region, &of.physical_id).await.map_err(unreadable)?;
        let Some(stored) = found.filter(|stored| stored.current != version) else {
            return Ok(None);
        };
        if promised.is_none() && stored.pending.as_deref() != Some(version) {
            return Ok(None);
        }
        let before = json!({"version": stored.current, "kmsKeyId": kms_key.and(stored.kms_key)});
        let after = json!({"version": version, "kmsKeyId": kms_key});
        Ok(Some(Amendment { of, before: to_fields(before), after: to_fields(after) }))
    }
}
