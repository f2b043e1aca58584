//! The document's fields, and the checks that need no cloud.
//!
//! A required field that is missing or bad is left empty. It has been reported, so it is never built.

use stackdrop_model::{Position, Tags};

use super::parse_network::{self, Bastion, Network};
use super::shapes::{self, arn, is_lower_name, is_made_of};
use crate::field::{Field, Located};

const IOPS_PER_GIB: u32 = 500;
const GP3_BASE_IOPS: u32 = 3000;
/// The size of Ubuntu's image.
const SMALLEST_ROOT: u32 = 8;

pub struct Service {
    pub name: String,
    pub version: String,
    pub region: Located,
    pub admins: Vec<String>,
    pub config_key: Located,
    pub database_key: Located,
    pub project: String,
    pub service_account_keys: Vec<ServiceAccountKey>,
    pub iam_path: Option<String>,
    pub permissions_boundary: Option<Located>,
    pub network: Option<Network>,
    pub security_groups: Vec<Located>,
    pub root_volume: Volume,
    pub data_volume: Volume,
    pub bastion: Option<Bastion>,
    pub tags: Tags,
    pub bootstrap_bucket: Option<Located>,
    pub proxy: Option<Located>,
    pub mirror: Option<String>,
    pub invoke_manually: bool,
    pub state_bucket: Option<String>,
}

pub struct ServiceAccountKey {
    pub role: &'static str,
    pub source: Located<KeySource>,
}

pub enum KeySource {
    File(String),
    Secret(String),
}

impl ServiceAccountKey {
    /// Where `apply` puts the key file, among the stack's secrets.
    pub fn secret_name(&self) -> String {
        format!("service-account-keys/{}", self.role)
    }
}

pub struct Volume {
    pub at: Position,
    pub kind: &'static str,
    pub size: Located<u32>,
    pub iops: Option<u32>,
    pub key: Option<Located>,
}

/// The Settings document's `management` section.
#[derive(Default)]
pub struct HostSettings {
    pub bootstrap_script: Option<Located>,
    pub instance_type: Option<Located>,
    pub image: Option<Located>,
    pub ssh_public_key: Option<String>,
}

fn text_of(text: Option<Located>) -> Option<String> {
    text.map(|text| text.value)
}

impl Service {
    pub fn parse(document: &Field) -> Self {
        let [api_version, _, metadata, spec] =
            document.fields(["apiVersion", "kind", "metadata", "spec"]);
        api_version.required().one_of(&[("multicloud.cluster.gke.io/v1", ())]);
        let [name] = metadata.required().fields(["name"]);
        let [
            version,
            region,
            authentication,
            config_key,
            database,
            google,
            iam,
            dedicated,
            existing,
            groups,
            root,
            data,
            bastion,
            tags,
            bucket,
            proxy,
            mirror,
            terraform,
        ] = spec.clone().required().fields([
            "version",
            "region",
            "authentication",
            "kmsKeyARN",
            "databaseEncryption",
            "googleCloud",
            "iam",
            "dedicatedVPC",
            "existingVPC",
            "securityGroupIDs",
            "rootVolume",
            "dataVolume",
            "bastionHost",
            "tags",
            "bootstrapS3Bucket",
            "proxy",
            "ubuntuRepositoryMirror",
            "terraform",
        ]);
        let [aws_iam] = authentication.required().fields(["awsIAM"]);
        let [admins] = aws_iam.required().fields(["adminIdentityARNs"]);
        let [database_key] = database.required().fields(["kmsKeyARN"]);
        let [project, keys] = google.required().fields(["projectID", "serviceAccountKeys"]);
        let [boundary, path] = iam.fields(["permissionsBoundary", "path"]);
        let [invoke_manually, state_bucket] =
            terraform.fields(["invokeManually", "stateGCSBucket"]);

        let region = region
            .required()
            .matching("a region such as us-east-1", shapes::is_region)
            .unwrap_or_default();
        let (network, bastion) =
            parse_network::parse(&spec, &dedicated, &existing, &bastion, &region);
        let security_groups = shapes::ids(&groups, "sg-");
        if dedicated.is_present() && !security_groups.is_empty() {
            groups.refuse(
                "a group belongs to one VPC, so no existing group can be used in a dedicatedVPC; remove this field",
            );
        }
        let admin = |admin: &Field| {
            admin.matching("the ARN of an IAM user or role", |text| {
                arn(text, &["iam", "sts"]).is_some()
            })
        };
        let is_path = |text: &str| {
            text.starts_with('/')
                && text.ends_with('/')
                && text.len() <= 512
                && text.chars().all(|c| c.is_ascii_graphic())
        };
        let is_policy = |text: &str| {
            arn(text, &["iam"]).is_some_and(|(_, resource)| resource.starts_with("policy/"))
        };
        Self {
            name: text_of(name.required().text()).unwrap_or_default(),
            version: text_of(version.required().text()).unwrap_or_default(),
            admins: admins
                .required()
                .some_items()
                .iter()
                .filter_map(admin)
                .map(|admin| admin.value)
                .collect(),
            config_key: shapes::kms_key(&config_key.required(), &region).unwrap_or_default(),
            database_key: shapes::kms_key(&database_key.required(), &region).unwrap_or_default(),
            project: text_of(project.required().text()).unwrap_or_default(),
            service_account_keys: service_account_keys(&keys),
            iam_path: text_of(path.matching("a path that starts and ends with /", is_path)),
            permissions_boundary: boundary.matching("the ARN of an IAM policy", is_policy),
            network,
            security_groups,
            root_volume: Volume::parse_root(&root, &region, 32),
            data_volume: Volume::parse(&data, &region, 1, 32),
            bastion,
            tags: shapes::tags(&tags),
            bootstrap_bucket: bucket.matching(
                "a bucket name: 3 to 63 small letters, digits, dots and hyphens",
                is_bucket,
            ),
            proxy: proxy.text(),
            mirror: text_of(mirror.matching("a host name or a URL", |text| {
                is_made_of(text, ".-:/_~")
                    && text.contains(|c: char| c.is_ascii_lowercase() || c == '.')
            })),
            invoke_manually: invoke_manually.boolean().unwrap_or(false),
            state_bucket: text_of(state_bucket.text()),
            region,
        }
    }
}

fn is_bucket(text: &str) -> bool {
    is_lower_name(text, ".-")
        && (3..=63).contains(&text.len())
        && text.trim_matches(['.', '-']) == text
}

fn service_account_keys(field: &Field) -> Vec<ServiceAccountKey> {
    const ROLES: [&str; 3] = ["managementService", "connectAgent", "node"];
    let key = |(role, field): (&'static str, Field)| {
        let text = field.verbatim()?;
        // The error for a bad value would repeat it, and this one may be the key itself.
        if text.contains("private_key") {
            field.refuse("expected the path of a key file, not its content");
            return None;
        }
        let text = field.text()?;
        let secret = crate::field::secret_name(&text);
        let source = secret.map_or_else(
            || KeySource::File(text.value.clone()),
            |name| KeySource::Secret(name.to_owned()),
        );
        Some(ServiceAccountKey { role, source: text.with(source) })
    };
    ROLES.into_iter().zip(field.fields(ROLES)).filter_map(key).collect()
}

impl Volume {
    pub fn parse_root(field: &Field, region: &str, default_size: u32) -> Self {
        Self::parse(field, region, SMALLEST_ROOT, default_size)
    }

    fn parse(field: &Field, region: &str, smallest: u32, default_size: u32) -> Self {
        let [kind, iops, size, key] = field.fields(["volumeType", "iops", "sizeGiB", "kmsKeyARN"]);
        let chosen = kind.one_of(&[("gp2", "gp2"), ("gp3", "gp3")]).map(|chosen| chosen.value);
        if iops.is_present() && (chosen == Some("gp2") || !kind.is_present()) {
            iops.refuse("iops is only valid with `volumeType: gp3`");
        }
        let kind = chosen.unwrap_or("gp2");
        let iops = iops.integer(GP3_BASE_IOPS..=80_000).map_or(GP3_BASE_IOPS, |iops| iops.value);
        let needed = if iops > GP3_BASE_IOPS { iops.div_ceil(IOPS_PER_GIB) } else { 0 };
        let largest = if kind == "gp3" { 65_536 } else { 16_384 };
        let size = size.integer(smallest..=largest).unwrap_or(Located {
            value: default_size.max(needed),
            at: field.at,
            path: size.path,
        });
        if size.value < needed {
            size.refuse(field.report, format!("{iops} iops need at least {needed} GiB"));
        }
        Self {
            at: field.at,
            kind,
            size,
            iops: (kind == "gp3").then_some(iops),
            key: shapes::kms_key(&key, region),
        }
    }
}

impl HostSettings {
    pub fn parse(field: &Field) -> Self {
        let [script, instance_type, image, ssh_key] =
            field.fields(["bootstrapScript", "instanceType", "image", "sshPublicKey"]);
        let is_public_key = |text: &str| {
            ["ssh-rsa AAAA", "ssh-ed25519 AAAA"].iter().any(|start| text.starts_with(start))
        };
        let ssh_public_key = ssh_key.verbatim().map(|key| key.trim().to_owned());
        if ssh_public_key.as_ref().is_some_and(|key| !is_public_key(key)) {
            ssh_key
                .refuse("expected an OpenSSH public key that starts with ssh-ed25519 or ssh-rsa");
        }
        Self {
            bootstrap_script: script.text(),
            instance_type: instance_type.matching("an instance type such as t3.medium", |text| {
                is_lower_name(text, ".-") && text.contains('.')
            }),
            image: shapes::id(&image, "ami-"),
            ssh_public_key,
        }
    }
}
