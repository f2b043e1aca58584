//! Expands the host, with its volume, role and config, and the bastion.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use stackdrop_model::names::{digest, fingerprint};
use stackdrop_model::value::{join, json_text, output};

use super::attached::Pinned;
use super::builder::Builder;
use super::network::Places;
use super::service::Volume;

const BOOT_SCRIPT: &str = include_str!("boot.sh");
const HOST_TYPE: &str = "t3.medium";
const BASTION_TYPE: &str = "t3.micro";
const KEY_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// An object that the host fetches as it boots.
struct Download {
    id: &'static str,
    /// The boot script's variable for its URL.
    variable: &'static str,
    key: String,
}

impl Builder<'_> {
    pub fn host(&mut self, places: &Places) {
        let group_name = self.name("host");
        self.data_volume();
        let downloads = self.downloads();
        let profile = self.role(&group_name, &downloads);

        let mut groups = vec![output("management-group", "id")];
        groups.extend(self.service.security_groups.iter().map(|group| json!(group.value)));
        let mut root = self.root_volume(&self.service.root_volume);
        root["deleteOnTermination"] = json!(true);
        let template = json!({
            "name": group_name,
            "imageId": self.facts.host_image.id,
            "instanceType": self.settings.instance_type.as_ref().map_or(HOST_TYPE, |name| name),
            "keyName": self.key_pair(),
            "iamInstanceProfile": {"name": profile},
            "vpcSecurityGroupIds": groups,
            "metadataOptions": {"httpEndpoint": "enabled", "httpTokens": "required"},
            "blockDeviceMappings": [{"deviceName": self.facts.host_image.root_device, "ebs": root}],
            "tagSpecifications": (["instance", "network-interface", "volume"].map(|kind| json!({"resourceType": kind, "tags": self.tags("host")}))),
            "userData": self.boot_script(&downloads),
        });
        let template = self.add("host-template", "ec2/LaunchTemplate", template);

        let service_role = json!({"awsServiceName": "autoscaling.amazonaws.com"});
        self.add_untagged("autoscaling-service-role", "iam/ServiceLinkedRole", service_role);
        let group = json!({
            "name": group_name,
            "minSize": 1, "maxSize": 1, "desiredCapacity": 1,
            "healthCheckType": "EC2",
            "vpcZoneIdentifier": [places.host_subnet],
            "launchTemplate": {"id": template, "version": output("host-template", "latestVersion")},
            "trafficSource": [{"type": "elbv2", "identifier": output("endpoint-targets", "id")}],
            // The old host goes first, so that it lets go of the data volume.
            "instanceRefresh": {"strategy": "Rolling", "preferences": {"minHealthyPercentage": 0, "maxHealthyPercentage": 100, "instanceWarmup": 0}},
        });
        self.add("host", "autoscaling/AutoscalingGroup", group);
        for earlier in ["autoscaling-service-role", "host-policy"]
            .into_iter()
            .chain(places.host_routing.iter().map(String::as_str))
        {
            self.order("host", earlier);
        }
        downloads.iter().for_each(|download| self.order("host", download.id));
    }

    /// Returns whether there is one.
    pub fn bastion(&mut self, places: &Places) -> bool {
        let Some(bastion) = &self.service.bastion else { return false };
        let instance = json!({
            "ami": self.facts.bastion_image.id,
            "instanceType": BASTION_TYPE,
            "subnetId": places.bastion_subnet,
            "associatePublicIpAddress": true,
            "vpcSecurityGroupIds": [output("bastion-group", "id")],
            "keyName": self.key_pair(),
            "metadataOptions": {"httpEndpoint": "enabled", "httpTokens": "required"},
            "rootBlockDevice": self.root_volume(&bastion.root_volume),
            "volumeTags": self.tags("bastion"),
        });
        self.add("bastion", "ec2/Instance", instance);
        places.bastion_routing.iter().for_each(|earlier| self.order("bastion", earlier));
        true
    }

    fn key_pair(&mut self) -> Option<Value> {
        let key = self.settings.ssh_public_key.as_ref()?;
        Some(self.add(
            "ssh-key",
            "ec2/KeyPair",
            json!({"keyName": self.name_varying_with("ssh", key), "publicKey": key}),
        ))
    }

    fn root_volume(&self, volume: &Volume) -> Value {
        json!({"volumeType": volume.kind, "volumeSize": volume.size.value, "iops": volume.iops, "encrypted": true, "kmsKeyId": self.key_of(volume)})
    }

    fn data_volume(&mut self) {
        let volume = &self.service.data_volume;
        let fields = json!({
            "availabilityZone": self.facts.host_zone,
            "type": volume.kind, "size": volume.size.value, "iops": volume.iops,
            "encrypted": true, "kmsKeyId": self.key_of(volume),
        });
        self.add("data-volume", "ec2/EBSVolume", fields);
        self.written_at("data-volume", volume.at);
        self.written_at("data-volume.size", volume.size.at);
        self.written_at("data-volume.region", self.service.region.at);
        self.written_at(
            "data-volume.kmsKeyId",
            volume.key.as_ref().map_or(volume.at, |key| key.at),
        );
    }

    fn downloads(&mut self) -> Vec<Download> {
        let (service, facts) = (self.service, self.facts);
        let secrets: serde_json::Map<_, _> = facts
            .secrets
            .iter()
            .map(|(role, region, name)| {
                ((*role).to_owned(), json!({"region": region, "secret": name}))
            })
            .collect();
        let config = json!({
            "clusterID": self.id,
            "name": service.name,
            "version": service.version,
            "region": service.region.value,
            "projectID": service.project,
            "adminIdentityARNs": service.admins,
            "databaseEncryptionKeyARN": facts.keys[&service.database_key.value],
            "serviceAccountKeys": secrets,
        });
        let config = format!("{config:#}\n");
        let mut downloads = vec![self.download(
            "host-config",
            "CONFIG_URL",
            &digest(&config),
            json!({"content": config}),
        )];
        let companions = [
            ("host-proxy", "PROXY_URL", &self.attached.proxy),
            ("host-script", "SCRIPT_URL", &self.attached.script),
        ];
        for (id, variable, pinned) in companions {
            if let Some(Pinned { source, hash }) = pinned {
                let source = json!({"region": self.home.region, "bucket": self.home.bucket, "key": source.key, "version": source.version});
                downloads.push(self.download(id, variable, hash, json!({"source": source})));
            }
        }
        downloads
    }

    fn download(
        &mut self,
        id: &'static str,
        variable: &'static str,
        hash: &str,
        mut fields: Value,
    ) -> Download {
        let kms_key = &self.facts.keys[&self.service.config_key.value];
        let key =
            format!("bootstrap/{}/{}", self.stack, fingerprint(&(&self.id, id, hash, kms_key), 32));
        fields["bucket"] = match self.facts.bucket == self.home.bucket {
            true => json!(self.home.bucket),
            false => self.add_untagged(
                "bootstrap-bucket",
                "s3/SharedBucket",
                json!({"bucket": self.facts.bucket}),
            ),
        };
        (fields["key"], fields["kmsKeyId"], fields["sourceHash"]) =
            (json!(key), json!(kms_key), json!(hash));
        self.add_untagged(id, "s3/Object", fields);
        Download { id, variable, key }
    }

    /// Returns a reference to the instance profile.
    fn role(&mut self, group_name: &str, downloads: &[Download]) -> Value {
        let (service, facts, region) = (self.service, self.facts, self.service.region.as_str());
        let allow = |actions: Value, resources: Value| json!({"Effect": "Allow", "Action": actions, "Resource": resources});
        let document = |statements: Vec<Value>| {
            json_text(json!({"Version": "2012-10-17", "Statement": statements}))
        };
        let only_if = |mut statement: Value, condition: Value| {
            statement["Condition"] = condition;
            statement
        };
        let objects: Vec<_> = downloads
            .iter()
            .map(|download| {
                format!("arn:{}:s3:::{}/{}", self.home.partition, facts.bucket, download.key)
            })
            .collect();
        let attach = json!("ec2:AttachVolume");
        let mut statements = vec![
            allow(
                attach.clone(),
                join([json!(self.home.arn("ec2", region, "volume/")), output("data-volume", "id")]),
            ),
            only_if(
                allow(attach, json!(self.home.arn("ec2", region, "instance/*"))),
                json!({"StringEquals": {"aws:ResourceTag/aws:autoscaling:groupName": group_name}}),
            ),
            allow(json!("s3:GetObject"), json!(objects)),
            allow(json!("kms:Decrypt"), json!(facts.keys[&service.config_key.value])),
            allow(
                json!(["kms:Decrypt", "kms:Encrypt"]),
                json!(facts.keys[&service.database_key.value]),
            ),
        ];
        if let Some(key) = self.key_of(&service.data_volume) {
            statements.push(allow(
                json!(["kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKeyWithoutPlaintext"]),
                json!(key),
            ));
            statements.push(only_if(
                allow(json!("kms:CreateGrant"), json!(key)),
                json!({"Bool": {"kms:GrantIsForAWSResource": "true"}}),
            ));
        }
        let secrets: Vec<_> = facts
            .secrets
            .iter()
            .map(|(_, region, name)| {
                self.home.arn("secretsmanager", region, &format!("secret:{name}-??????"))
            })
            .collect();
        if !secrets.is_empty() {
            statements.push(allow(json!("secretsmanager:GetSecretValue"), json!(secrets)));
        }

        let path = service.iam_path.as_deref().unwrap_or("/");
        let name = self.name_varying_with("host", path);
        let trust = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}});
        let role = json!({"name": name, "path": path, "permissionsBoundary": service.permissions_boundary.as_deref(), "assumeRolePolicy": document(vec![trust])});
        let role = self.add("host-role", "iam/Role", role);
        if let Some(boundary) = &service.permissions_boundary {
            self.written_at("host-role.permissionsBoundary", boundary.at);
        }
        self.add_untagged(
            "host-policy",
            "iam/RolePolicy",
            json!({"role": role, "name": "host", "policy": document(statements)}),
        );
        self.add(
            "host-profile",
            "iam/InstanceProfile",
            json!({"name": name, "path": path, "role": role}),
        )
    }

    fn boot_script(&self, downloads: &[Download]) -> Value {
        let region = self.service.region.as_str();
        let domain =
            if self.home.partition == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
        let url = |key| {
            format!(
                "https://s3.{region}.{domain}/{}/{}",
                self.facts.bucket,
                utf8_percent_encode(key, KEY_IN_URL)
            )
        };
        let mut variables = vec![("REGION", region.to_owned()), ("AWS_DOMAIN", domain.to_owned())];
        variables.extend(downloads.iter().map(|download| (download.variable, url(&download.key))));
        variables.extend(self.service.mirror.clone().map(|mirror| ("MIRROR", mirror)));
        let assignments: String = variables
            .iter()
            .map(|(name, value)| {
                format!("{name}={}\n", shlex::try_quote(value).unwrap_or_default())
            })
            .collect();
        let (shebang, body) = BOOT_SCRIPT.split_once('\n').unwrap_or_default();
        join([
            json!(format!("{shebang}\n{assignments}VOLUME_ID=")),
            output("data-volume", "id"),
            json!(format!("\n{body}")),
        ])
    }
}
