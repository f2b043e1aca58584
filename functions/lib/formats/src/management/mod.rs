//! Google's `AWSManagementService`: parsed, checked against the account, and expanded into AWS kinds.

mod attached;
mod boot;
mod builder;
mod facts;
mod host;
mod network;
mod parse_network;
mod role;
mod service;
mod shapes;

use serde_json::{Value, json};
use stackdrop_engine::reader::{Input, ReadError};
use stackdrop_model::graph::Belonging;
use stackdrop_model::value::{join, output};
use stackdrop_model::{Blueprint, StackName};

pub use self::attached::Attached;
use self::builder::Builder;
use self::facts::Facts;
pub use self::service::{HostSettings, Service};
use self::service::{KeySource, ServiceAccountKey};
pub use self::shapes::is_region;
use crate::Formats;
use crate::field::Report;
use crate::local::{Attachments, SecretFile};

/// All that the service keeps is on its data volume, so these may be made again to make room.
const DISPOSABLE: [&str; 3] = ["ec2/Instance", "autoscaling/AutoscalingGroup", "elbv2/LB"];
const NO_GOOGLE_SOFTWARE: &str = "stackdrop builds the AWS foundation of the management service; Google's software is not installed";

/// `None` when `report` holds errors.
pub async fn read(
    service: &Service,
    host: &HostSettings,
    input: &Input<'_>,
    formats: &Formats,
    report: &Report,
) -> Result<Option<Blueprint>, ReadError> {
    let lookup = formats.lookup.as_ref();
    let attached = Attached::fetch(service, host, input.companions, report).await?;
    let facts = Facts::gather(service, host, input, lookup, report).await?;
    if !report.is_clean() {
        return Ok(None);
    }
    let mut builder = Builder::new(service, host, &facts, &attached, input.stack, lookup.home());
    let network = builder.network();
    builder.groups(&network);
    builder.endpoint(&network);
    builder.host(&network);

    let endpoint = output("endpoint", "dnsName");
    let mut outputs = vec![
        ("clusterID", json!(builder.id)),
        ("vpcID", network.vpc.clone()),
        ("privateSubnetIDs", json!(network.private_subnets)),
        ("publicSubnetIDs", json!(network.public_subnets)),
        ("endpoint", endpoint.clone()),
        ("dataVolumeID", output("data-volume", "id")),
    ];
    if builder.bastion(&network) {
        let address = output("bastion", "publicIp");
        let tunnel = [json!("ssh -N -L 8443:"), endpoint, json!(":443 ubuntu@"), address.clone()];
        outputs.extend([("bastionAddress", address), ("sshTunnelCommand", join(tunnel))]);
    }
    let mut blueprint = builder.into_blueprint();
    blueprint.graph.outputs =
        outputs.into_iter().map(|(name, value): (_, Value)| (name.to_owned(), value)).collect();
    blueprint.notes = notes(service, &facts, input.stack);
    blueprint.belongings = key_files(service)
        .map(|(key, _)| Belonging {
            id: format!("secret-{}", key.role).into(),
            kind: crate::new_secrets::KIND.into(),
            region: service.region.value.clone(),
            physical_id: input.stack.secret(&key.secret_name()),
        })
        .collect();
    for secret in blueprint.belongings.clone() {
        blueprint
            .amendments
            .extend(formats.amendment(input, secret, Some(&service.config_key.value)).await?);
    }
    for resource in blueprint.graph.resources.values_mut() {
        resource.handling.disposable = DISPOSABLE.contains(&resource.kind.as_str());
    }
    blueprint.plan_only = service.invoke_manually;
    blueprint.state_bucket = service.state_bucket.as_ref().map(ToString::to_string);
    blueprint.companions = attached.sources();
    blueprint.pins = facts.pins;
    Ok(Some(blueprint))
}

fn notes(service: &Service, facts: &Facts, stack: &StackName) -> Vec<String> {
    let mut notes = vec![NO_GOOGLE_SOFTWARE.to_owned()];
    if service.invoke_manually {
        notes.push(format!("terraform.invokeManually is Yes, so nothing is created. The Terraform files are in the bucket, under exports/{stack}/"));
    }
    if let Some(bucket) = &service.state_bucket {
        notes.push(format!("terraform.stateGCSBucket ({bucket}) is only for Terraform; stackdrop keeps its state in DynamoDB"));
    }
    notes.extend(facts.notes.iter().cloned());
    notes
}

fn key_files(service: &Service) -> impl Iterator<Item = (&ServiceAccountKey, &String)> {
    service.service_account_keys.iter().filter_map(|key| match &key.source.value {
        KeySource::File(path) => Some((key, path)),
        KeySource::Secret(_) => None,
    })
}

pub fn attachments(service: &Service, host: &HostSettings) -> Attachments {
    let secret = |(key, path): (&ServiceAccountKey, &String)| SecretFile {
        path: path.clone(),
        name: key.secret_name(),
        region: service.region.value.clone(),
        kms_key: service.config_key.value.clone(),
    };
    Attachments {
        companions: service
            .proxy
            .iter()
            .chain(&host.bootstrap_script)
            .map(|path| path.value.clone())
            .collect(),
        secrets: key_files(service).filter(|_| !service.invoke_manually).map(secret).collect(),
    }
}
