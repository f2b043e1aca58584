//! Expands the host, with its volume, and the bastion.

use serde_json::{Value, json};
use stackdrop_model::value::output;

use super::builder::Builder;
use super::network::Places;
use super::service::Volume;

const HOST_TYPE: &str = "t3.medium";
const BASTION_TYPE: &str = "t3.micro";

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
}
