//! `ec2/Instance`

mod launch;
mod modify;
mod read;
mod restart;
mod terminate;

use std::collections::BTreeSet;

use aws_sdk_ec2::types as sdk;

pub use self::read::{describe, root_volume_id};
use super::flag;
use super::launch_options::*;
use crate::kind::*;

const ROOT_VOLUME: &str = "rootVolumeId";
const STATE: &str = "instanceState";
const USER_DATA: &[&str] = &["userData", "userDataBase64"];

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Instance {
    ami: Option<String>,
    instance_type: Option<String>,
    launch_template: Option<Template>,
    availability_zone: Option<String>,
    placement_group: Option<String>,
    tenancy: Option<String>,
    subnet_id: Option<String>,
    private_ip: Option<String>,
    associate_public_ip_address: Option<bool>,
    ipv6_address_count: Option<i32>,
    vpc_security_group_ids: Option<BTreeSet<String>>,
    network_interface: Vec<Attachment>,
    source_dest_check: Option<bool>,
    key_name: Option<String>,
    iam_instance_profile: Option<String>,
    user_data: Option<String>,
    user_data_base64: Option<String>,
    user_data_replace_on_change: Option<bool>,
    root_block_device: RootDevice,
    ebs_block_device: BTreeSet<Device>,
    volume_tags: Option<Tags>,
    ebs_optimized: Option<bool>,
    hibernation: Option<bool>,
    monitoring: Option<bool>,
    disable_api_stop: Option<bool>,
    disable_api_termination: Option<bool>,
    instance_initiated_shutdown_behavior: Option<String>,
    capacity_reservation_specification: Option<CapacityReservation>,
    cpu_options: Option<CpuOptions>,
    credit_specification: Option<Credits>,
    enclave_options: Option<Enclave>,
    instance_market_options: Option<Market>,
    maintenance_options: Option<Maintenance>,
    metadata_options: Option<Metadata>,
    private_dns_name_options: Option<PrivateDnsNames>,
}

blocks! {
    Template to [sdk::LaunchTemplateSpecification] from [] {
        id = launch_template_id: Option<String>,
        name = launch_template_name: Option<String>,
        version: Option<String>,
    }

    Attachment to [sdk::InstanceNetworkInterfaceSpecification] from [] {
        delete_on_termination: Option<bool>,
        device_index: Option<i32>,
        network_card_index: Option<i32>,
        network_interface_id: Option<String>,
    }

    RootDevice to [] from [] {
        delete_on_termination: Option<bool>,
        encrypted: Option<bool>,
        iops: Option<i32>,
        kms_key_id: Option<String>,
        tags: Option<Tags>,
        throughput: Option<i32>,
        volume_size: Option<i32>,
        volume_type: Option<String>,
    }

    Device to [] from [] {
        device_name: String,
        delete_on_termination: Option<bool>,
        encrypted: Option<bool>,
        iops: Option<i32>,
        kms_key_id: Option<String>,
        snapshot_id: Option<String>,
        throughput: Option<i32>,
        volume_size: Option<i32>,
        volume_type: Option<String>,
    }
}

#[async_trait]
impl Kind<Aws> for Instance {
    const SCHEMA: Schema = Schema {
        data: Data::Disks,
        safeguards: &[
            Safeguard::flag("disableApiTermination", Stake::Lock),
            Safeguard::new(
                "rootBlockDevice.deleteOnTermination",
                Safer::When("false"),
                Stake::Protection,
            ),
        ],
        access: &[
            Access::Passes("iamInstanceProfile"),
            Access::Passes("launchTemplate.id"),
            Access::Passes("launchTemplate.name"),
            Access::Copies("ebsBlockDevice.snapshotId"),
        ],
        interrupts: Some((
            &["instanceType", "userData", "userDataBase64"],
            "if it is running, it is stopped for this and started again",
        )),
        replaces_if: Some(("userDataReplaceOnChange", USER_DATA)),
        replaces: &[
            "ami",
            "launchTemplate",
            "availabilityZone",
            "placementGroup",
            "tenancy",
            "subnetId",
            "privateIp",
            "associatePublicIpAddress",
            "ipv6AddressCount",
            "networkInterface",
            "keyName",
            "rootBlockDevice.encrypted",
            "rootBlockDevice.kmsKeyId",
            "ebsBlockDevice",
            "ebsOptimized",
            "hibernation",
            "capacityReservationSpecification",
            "cpuOptions",
            "enclaveOptions",
            "instanceMarketOptions",
            "privateDnsNameOptions",
        ],
        computed: &[
            "ami",
            "instanceType",
            "availabilityZone",
            "placementGroup",
            "tenancy",
            "subnetId",
            "privateIp",
            "vpcSecurityGroupIds",
            "sourceDestCheck",
            "keyName",
            "iamInstanceProfile",
            "rootBlockDevice",
            "ebsOptimized",
            "hibernation",
            "monitoring",
            "disableApiStop",
            "disableApiTermination",
            "instanceInitiatedShutdownBehavior",
            "capacityReservationSpecification",
            "cpuOptions",
            "creditSpecification",
            "enclaveOptions",
            "maintenanceOptions",
            "metadataOptions",
            "privateDnsNameOptions",
        ],
        // These describe the launch. A stopped instance, for one, has no public address.
        unread: &[
            "launchTemplate",
            "associatePublicIpAddress",
            "ipv6AddressCount",
            "networkInterface",
            "userDataReplaceOnChange",
            "ebsBlockDevice",
            "instanceMarketOptions",
        ],
        grows: &["rootBlockDevice.volumeSize"],
        other_tags: &["volumeTags"],
        unique: &["subnetId", "privateIp"],
        loose: &["keyName", "launchTemplate"],
        seconds_to_ready: 15,
        seconds_to_go: 50,
        pace: Pace::new(5, 2.0),
        manifest: Some(Manifest {
            passed_over: &[("cpuCoreCount", None), ("cpuThreadsPerCore", None)],
            keys: &["rootBlockDevice.kmsKeyId"],
            ..Manifest::new(2, Naming::Assigned)
                .referring(&[
                    ("ebsBlockDevice.kmsKeyId", "kms/Key", "arn"),
                    ("iamInstanceProfile", "iam/InstanceProfile", "id"),
                    ("keyName", "ec2/KeyPair", "id"),
                    ("launchTemplate.id", "ec2/LaunchTemplate", "id"),
                    ("launchTemplate.name", "ec2/LaunchTemplate", "name"),
                    ("networkInterface.networkInterfaceId", "ec2/NetworkInterface", "id"),
                    ("rootBlockDevice.kmsKeyId", "kms/Key", "arn"),
                    ("subnetId", "ec2/Subnet", "id"),
                    ("vpcSecurityGroupIds", "ec2/SecurityGroup", "id"),
                ])
                .assuming(&[
                    ("enablePrimaryIpv6", "false"),
                    ("getPasswordData", "false"),
                    ("placementPartitionNumber", "0"),
                ])
        }),
        terraform: Some("aws_instance"),
        ..Schema::new("ec2/Instance", Identity::Token)
    };

    /// One of its tags says that a restart is unfinished, and must not go before that is.
    const RETAGS_IN_UPDATE: bool = true;

    fn tidy(&mut self) {
        tidy_user_data(&mut self.user_data, &mut self.user_data_base64);
        self.user_data_replace_on_change.take_if(|replaces| !*replaces);
        self.ipv6_address_count.take_if(|count| *count == 0);
        self.volume_tags.take_if(|tags| tags.is_empty());
    }

    fn check(&self) -> Result<(), String> {
        let is_tagged_twice = self.volume_tags.is_some() && self.root_block_device.tags.is_some();
        require(!is_tagged_twice, "give volumeTags or rootBlockDevice.tags, not both")?;
        check_user_data(&self.user_data, &self.user_data_base64)
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        read::read(aws, subjects).await
    }

    async fn create(aws: &Aws, subject: &Subject<Self>) -> Result<Created> {
        launch::launch(aws, subject).await
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        modify::modify(aws, id, spec, update).await
    }

    async fn unprotect(aws: &Aws, id: &str, spec: &Self) -> Result {
        if spec.disable_api_termination == Some(true) || spec.launch_template.is_some() {
            let call = aws.ec2().modify_instance_attribute().instance_id(id);
            call.disable_api_termination(flag(false)).send().await?;
        }
        Ok(())
    }

    async fn delete_all(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<String>> {
        Ok(each(subjects, |subject| terminate::terminate(aws, subject)).await?.concat())
    }
}
