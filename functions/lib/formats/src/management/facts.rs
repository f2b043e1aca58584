//! Checks a service against the account, and gathers what its expansion needs from there.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use futures::future::join_all;
use futures::join;
use stackdrop_engine::cloud::FaultKind;
use stackdrop_engine::reader::{Input, ReadError};
use stackdrop_model::StackName;
use stackdrop_model::graph::Pins;

use super::parse_network::Network;
use super::service::{HostSettings, KeySource, Service, ServiceAccountKey};
use crate::field::{Located, Report};
use crate::lookup::{Bucket, Found, Image, Lookup, Subnet};

const UBUNTU_RELEASE: &str = "26.04";
const UBUNTU_ROOT_DEVICE: &str = "/dev/sda1";
const X86: &str = "x86_64";
const ZONE_PIN: &str = "host zone";
const CREATE_IT: &str = "create it there first, or name one that exists";
const WITHOUT_UBUNTU: &str =
    "choose another region, or leave out the bastion and give management.image in the Settings";

#[derive(Default)]
pub struct Facts {
    /// Each key as written, and its ARN.
    pub keys: BTreeMap<String, String>,
    pub host_zone: String,
    /// For an existing VPC.
    pub host_subnet: Subnet,
    pub bastion_subnet: Subnet,
    pub host_image: Image,
    pub bastion_image: Image,
    pub bucket: String,
    pub secrets: Vec<KeySecret>,
    pub pins: Pins,
    pub notes: Vec<String>,
}

/// The secret that holds a service account's key.
pub struct KeySecret {
    pub role: &'static str,
    pub region: String,
    pub name: String,
}

struct Inquiry<'a> {
    service: &'a Service,
    region: &'a str,
    pins: &'a Pins,
    lookup: &'a dyn Lookup,
    report: &'a Report,
    /// The first fault that may pass.
    outage: OnceLock<String>,
}

impl Facts {
    /// Whatever is wrong goes to `report`, and leaves its fact empty.
    pub async fn gather(
        service: &Service,
        host: &HostSettings,
        input: &Input<'_>,
        lookup: &dyn Lookup,
        report: &Report,
    ) -> Result<Self, ReadError> {
        let region = service.region.as_str();
        let inquiry =
            Inquiry { service, region, pins: input.pins, lookup, report, outage: OnceLock::new() };
        let mut facts = Self { pins: input.pins.clone(), ..Self::default() };
        // Every other lookup would fail in a region that is not there.
        if !region.is_empty() && inquiry.check_zones().await {
            let secrets = join_all(
                service.service_account_keys.iter().map(|key| inquiry.secret(input.stack, key)),
            );
            let (keys, subnets, images, bucket, secrets, ()) = join!(
                inquiry.keys(),
                inquiry.subnets(),
                inquiry.images(host),
                inquiry.bucket(),
                secrets,
                inquiry.check_boundary()
            );
            facts.keys = keys;
            [facts.host_subnet, facts.bastion_subnet] = subnets;
            [facts.host_image, facts.bastion_image] = images;
            facts.bucket = bucket;
            for (secret, note) in secrets {
                facts.secrets.push(secret);
                facts.notes.extend(note);
            }
            facts.pin(service, host);
        }
        inquiry.outage.into_inner().map_or(Ok(facts), |why| Err(ReadError::Unavailable(why)))
    }

    fn pin(&mut self, service: &Service, host: &HostSettings) {
        self.host_zone = match &service.network {
            Some(Network::Dedicated { zones, .. }) => {
                let pinned =
                    zones.iter().find(|zone| Some(&zone.name.value) == self.pins.get(ZONE_PIN));
                pinned.or(zones.first()).map(|zone| zone.name.value.clone()).unwrap_or_default()
            }
            _ => self.host_subnet.zone.clone(),
        };
        self.pins.insert(ZONE_PIN.into(), self.host_zone.clone());
        let ours = [
            host.image.is_none().then_some(&self.host_image),
            service.bastion.as_ref().map(|_| &self.bastion_image),
        ];
        for image in ours.into_iter().flatten() {
            self.pins.insert(image_pin(&service.region, &image.architecture), image.id.clone());
        }
    }
}

fn image_pin(region: &str, architecture: &str) -> String {
    format!("image {region} {architecture}")
}

impl Inquiry<'_> {
    /// The answer to a lookup, or `None` with the fault dealt with.
    fn answer<T, U>(&self, subject: &Located<U>, found: Found<T>) -> Option<Option<T>> {
        match found {
            Ok(found) => return Some(found),
            Err(fault) if fault.kind == FaultKind::Refused => {
                subject.refuse(self.report, format!("it could not be checked: {fault}"))
            }
            Err(fault) => drop(self.outage.set(fault.to_string())),
        }
        None
    }

    /// What a lookup found, or `None` with its absence reported.
    fn require<T>(
        &self,
        subject: &Located,
        what: &str,
        advice: &str,
        found: Found<T>,
    ) -> Option<T> {
        let found = self.answer(subject, found)?;
        if found.is_none() {
            subject.refuse(
                self.report,
                format!("there is no {what} {} in {}; {advice}", subject.value, self.region),
            );
        }
        found
    }

    async fn check_zones(&self) -> bool {
        let region = &self.service.region;
        let Some(found) = self.answer(region, self.lookup.zones(region).await) else {
            return false;
        };
        let Some(existing) = found else {
            region.refuse(
                self.report,
                format!("{} is not a region that this account has enabled; check its name, or enable it", region.value),
            );
            return false;
        };
        if let Some(Network::Dedicated { zones, .. }) = &self.service.network {
            for name in zones.iter().map(|zone| &zone.name).filter(|name| !existing.contains(name))
            {
                name.refuse(
                    self.report,
                    format!(
                        "there is no zone {}; {} has {}",
                        name.value,
                        region.value,
                        existing.join(", ")
                    ),
                );
            }
        }
        true
    }

    async fn keys(&self) -> BTreeMap<String, String> {
        let service = self.service;
        let volumes = [&service.root_volume, &service.data_volume]
            .into_iter()
            .chain(service.bastion.iter().map(|bastion| &bastion.root_volume));
        let mut uses: BTreeMap<&str, Vec<&Located>> = BTreeMap::new();
        for key in [&service.config_key, &service.database_key]
            .into_iter()
            .chain(volumes.filter_map(|volume| volume.key.as_ref()))
        {
            uses.entry(key).or_default().push(key);
        }
        uses.remove("");
        let found = join_all(uses.keys().map(|key| self.lookup.key(self.region, key))).await;
        let mut arns = BTreeMap::new();
        for (uses, found) in uses.values().zip(found) {
            for written in uses {
                match self.require(written, "KMS key", CREATE_IT, found.clone()) {
                    Some(key) if key.state != "Enabled" => written.refuse(
                        self.report,
                        format!("the key's state is {}, and it must be Enabled; enable it, or name another", key.state),
                    ),
                    Some(key) if !key.symmetric => {
                        written.refuse(self.report, "the key must be a symmetric encryption key")
                    }
                    Some(key) => drop(arns.insert(written.value.clone(), key.arn)),
                    None => {}
                }
            }
        }
        arns
    }

    async fn subnets(&self) -> [Subnet; 2] {
        let Some(Network::Existing { subnet, ssh_groups }) = &self.service.network else {
            return Default::default();
        };
        let groups: Vec<_> = self.service.security_groups.iter().chain(ssh_groups).collect();
        let (host, bastion, vpcs) = join!(
            self.subnet(subnet.as_ref()),
            self.subnet(self.service.bastion.as_ref().and_then(|bastion| bastion.subnet.as_ref())),
            join_all(groups.iter().map(|group| self.lookup.vpc_of_group(self.region, group)))
        );
        for (index, (group, vpc)) in groups.iter().zip(vpcs).enumerate() {
            // A rule may name a group in a peered VPC, but an instance cannot be in one.
            let is_attached = index < self.service.security_groups.len();
            if let Some((vpc, host)) =
                self.require(group, "security group", CREATE_IT, vpc).zip(host.as_ref())
                && is_attached
                && vpc != host.vpc
            {
                group.refuse(
                    self.report,
                    format!("the group is in {vpc}, but the host's subnet is in {}; name a group of that VPC", host.vpc),
                );
            }
        }
        [host, bastion].map(Option::unwrap_or_default)
    }

    async fn subnet(&self, id: Option<&Located>) -> Option<Subnet> {
        self.require(id?, "subnet", CREATE_IT, self.lookup.subnet(self.region, id?).await)
    }

    async fn images(&self, host: &HostSettings) -> [Image; 2] {
        let architectures = match &host.instance_type {
            Some(name) => self.require(
                name,
                "instance type",
                "choose one that the region offers",
                self.lookup.architectures(self.region, name).await,
            ),
            None => Some(vec![X86.to_owned()]),
        };
        let runs = |architecture: &str| {
            architectures
                .as_ref()
                .is_none_or(|known| known.iter().any(|known| known == architecture))
        };
        let host_image = match &host.image {
            Some(id) => {
                let image = self.require(
                    id,
                    "image",
                    "an image's id holds in one region only, so give that region's",
                    self.lookup.image(self.region, id).await,
                );
                if let Some(image) = image.as_ref().filter(|image| !runs(&image.architecture)) {
                    id.refuse(
                        self.report,
                        format!(
                            "the image is for {}, which the instance type cannot run; change one of the two",
                            image.architecture
                        ),
                    );
                }
                image.unwrap_or_default()
            }
            None => self.ubuntu(if runs(X86) { X86 } else { "arm64" }).await,
        };
        let bastion_image = match self.service.bastion {
            Some(_) if host.image.is_none() && host_image.architecture == X86 => host_image.clone(),
            Some(_) => self.ubuntu(X86).await,
            None => Image::default(),
        };
        [host_image, bastion_image]
    }

    /// Looked up once and then kept, so that an unrelated edit replaces nothing.
    async fn ubuntu(&self, architecture: &str) -> Image {
        let id = match self.pins.get(&image_pin(self.region, architecture)) {
            Some(pinned) => Some(pinned.clone()),
            None => {
                let debian_name = if architecture == X86 { "amd64" } else { architecture };
                let name = format!(
                    "/aws/service/canonical/ubuntu/server/{UBUNTU_RELEASE}/stable/current/{debian_name}/hvm/ebs-gp3/ami-id"
                );
                self.require(
                    &self.service.region.with(name.clone()),
                    "Ubuntu image parameter",
                    WITHOUT_UBUNTU,
                    self.lookup.parameter(self.region, &name).await,
                )
            }
        };
        Image {
            id: id.unwrap_or_default(),
            root_device: UBUNTU_ROOT_DEVICE.into(),
            architecture: architecture.into(),
        }
    }

    async fn bucket(&self) -> String {
        let home = self.lookup.home();
        let name = match &self.service.bootstrap_bucket {
            Some(named) => named.clone(),
            None if home.region == self.region
                && !home.spares_bucket
                && !self.service.invoke_manually =>
            {
                return home.bucket.clone();
            }
            // S3 encrypts only under a key in the bucket's own region.
            None => self
                .service
                .region
                .with(format!("stackdrop-bootstrap-{}-{}", home.account, self.region)),
        };
        match self.answer(&name, self.lookup.bucket(self.region, &name).await).flatten() {
            Some(Bucket::Anothers) => name.refuse(
                self.report,
                format!(
                    "the bucket {} is not this account's; name another in bootstrapS3Bucket",
                    name.value
                ),
            ),
            Some(Bucket::Ours { region }) if region != self.region => {
                name.refuse(
                    self.report,
                    format!(
                        "the bucket is in {region}, so it cannot be encrypted under a key in {}; name a bucket there",
                        self.region
                    ),
                );
            }
            _ => {}
        }
        name.value
    }

    /// The key's secret, and a note if that is not there yet.
    async fn secret(
        &self,
        stack: &StackName,
        key: &ServiceAccountKey,
    ) -> (KeySecret, Option<String>) {
        let prefix = stack.secret("");
        let (region, name) = match &key.source.value {
            KeySource::File(_) => (self.region, stack.secret(&key.secret_name())),
            KeySource::Secret(name) => (
                self.lookup.home().region.as_str(),
                stack.secret(name.strip_prefix(&prefix).unwrap_or(name)),
            ),
        };
        let mut note = None;
        match &key.source.value {
            KeySource::Secret(written)
                if written.starts_with("arn:")
                    || (written.starts_with("stackdrop/") && !written.starts_with(&prefix)) =>
            {
                key.source.refuse(
                    self.report,
                    format!("a stack may name only its own secrets, under {prefix}"),
                );
            }
            source => {
                match (self.answer(&key.source, self.lookup.secret(region, &name).await), source) {
                    (Some(None), KeySource::File(path)) => {
                        note = Some(format!(
                            "the host has no {} key: {name} does not exist. `stackdrop apply` makes it from {path}",
                            key.role
                        ));
                    }
                    (Some(None), KeySource::Secret(_)) => key.source.refuse(
                        self.report,
                        format!(
                            "there is no secret {name}; run `stackdrop secret put {stack} {}`",
                            name.strip_prefix(&prefix).unwrap_or(&name)
                        ),
                    ),
                    _ => {}
                }
            }
        }
        (KeySecret { role: key.role, region: region.to_owned(), name }, note)
    }

    async fn check_boundary(&self) {
        let Some(boundary) = &self.service.permissions_boundary else { return };
        if self.answer(boundary, self.lookup.policy(self.region, boundary).await) == Some(None) {
            boundary.refuse(
                self.report,
                format!(
                    "there is no policy {}; create it first, or correct the ARN",
                    boundary.value
                ),
            );
        }
    }
}
