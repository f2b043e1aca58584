//! `ec2/Instance`

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_ec2::types::{
    self as sdk, BlockDeviceMapping, EbsBlockDevice, InstanceMetadataOptionsRequest,
    InstanceNetworkInterfaceSpecification, InstanceStateName as State, ResourceType,
};
use serde::{Deserialize, Serialize};

use super::ebs_volume::{chosen_iops, reshape};
use super::{by_id_or_token, filters, read_tags, tagged};
use crate::kind::*;

const ROOT_VOLUME: &str = "rootVolumeId";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Instance {
    ami: String,
    instance_type: String,
    subnet_id: Option<String>,
    associate_public_ip_address: Option<bool>,
    vpc_security_group_ids: Option<BTreeSet<String>>,
    key_name: Option<String>,
    metadata_options: MetadataOptions,
    root_block_device: RootDevice,
    volume_tags: Tags,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct MetadataOptions {
    pub http_endpoint: Option<String>,
    pub http_tokens: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct RootDevice {
    volume_type: Option<String>,
    volume_size: Option<i32>,
    iops: Option<i32>,
    encrypted: Option<bool>,
    kms_key_id: Option<String>,
}

pub fn root_volume_id(instance: &sdk::Instance) -> Option<&str> {
    let root = instance
        .block_device_mappings()
        .iter()
        .find(|mapping| mapping.device_name() == instance.root_device_name());
    root?.ebs()?.volume_id()
}

pub async fn describe(aws: &Aws, filters: Vec<sdk::Filter>) -> Result<Vec<sdk::Instance>> {
    Ok(describe!(aws, describe_instances, filters)
        .into_iter()
        .flat_map(|reservation| reservation.instances)
        .flatten()
        .collect())
}

/// `None` for one that is gone. A step must hear of one that died at launch, and why.
fn condition(instance: &sdk::Instance, in_step: bool) -> Option<Condition> {
    let reason = instance
        .state_reason()
        .filter(|reason| in_step && !owned(reason.code()).ends_with("InitiatedShutdown"));
    match instance.state()?.name()? {
        State::Terminated => reason.map(|reason| {
            Condition::Failed(format!("the instance was terminated: {}", owned(reason.message())))
        }),
        State::ShuttingDown => Some(Condition::Deleting),
        state => Some(pending_if(matches!(state, State::Pending | State::Stopping))),
    }
}

fn live(
    instance: &sdk::Instance,
    root: Option<&sdk::Volume>,
    condition: Condition,
) -> Live<Instance> {
    let metadata = instance.metadata_options();
    let spec = Instance {
        ami: owned(instance.image_id()),
        instance_type: word(instance.instance_type()).unwrap_or_default(),
        subnet_id: instance.subnet_id.clone(),
        associate_public_ip_address: None,
        vpc_security_group_ids: Some(
            instance.security_groups().iter().map(|group| owned(group.group_id())).collect(),
        ),
        key_name: nonempty(instance.key_name()),
        metadata_options: MetadataOptions {
            http_endpoint: word(metadata.and_then(|options| options.http_endpoint())),
            http_tokens: word(metadata.and_then(|options| options.http_tokens())),
        },
        root_block_device: root.map_or_else(RootDevice::default, |root| RootDevice {
            volume_type: word(root.volume_type()),
            volume_size: root.size(),
            iops: chosen_iops(root),
            encrypted: root.encrypted(),
            kms_key_id: root.kms_key_id.clone(),
        }),
        volume_tags: root.map(|root| read_tags(root.tags())).unwrap_or_default(),
    };
    let unseen: &[_] = if root.is_some() { &[] } else { &["rootBlockDevice", "volumeTags"] };
    Live {
        condition,
        unseen,
        ..Live::new(instance.instance_id(), spec, read_tags(instance.tags()))
    }
    .output("publicIp", instance.public_ip_address())
    .output("privateIp", instance.private_ip_address())
    .output(ROOT_VOLUME, root_volume_id(instance))
}

impl Instance {
    fn groups(&self) -> Option<Vec<String>> {
        self.vpc_security_group_ids.clone().map(Vec::from_iter)
    }

    async fn root_mapping(&self, aws: &Aws) -> Result<BlockDeviceMapping> {
        let images = aws.ec2().describe_images().image_ids(&self.ami).send().await?;
        let device = images.images().first().and_then(|image| image.root_device_name());
        let device =
            device.ok_or_else(|| Fault::refused(format!("there is no image {}", self.ami)))?;
        let root = &self.root_block_device;
        let disk = EbsBlockDevice::builder()
            .delete_on_termination(true)
            .set_volume_type(choice(&root.volume_type))
            .set_volume_size(root.volume_size)
            .set_iops(root.iops)
            .set_encrypted(root.encrypted)
            .set_kms_key_id(root.kms_key_id.clone());
        Ok(BlockDeviceMapping::builder().device_name(device).ebs(disk.build()).build())
    }
}

#[async_trait]
impl Kind for Instance {
    const SCHEMA: Schema = Schema {
        replaces: &[
            "ami",
            "instanceType",
            "subnetId",
            "associatePublicIpAddress",
            "keyName",
            "rootBlockDevice.encrypted",
            "rootBlockDevice.kmsKeyId",
        ],
        computed: &["subnetId", "vpcSecurityGroupIds", "metadataOptions", "rootBlockDevice"],
        // A stopped instance has no public address, whatever it was launched with.
        unread: &["associatePublicIpAddress"],
        grows: &["rootBlockDevice.volumeSize"],
        other_tags: &["volumeTags"],
        seconds_to_ready: 15,
        seconds_to_go: 50,
        pace: Pace::new(5, 2.0),
        ..Schema::new("ec2/Instance", Identity::Token)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let instances = describe(aws, by_id_or_token("instance-id", subjects)).await?;
        let found: Vec<_> = instances
            .iter()
            .filter_map(|instance| Some((instance, condition(instance, !is_survey(subjects))?)))
            .collect();
        let ready = found.iter().filter(|(_, condition)| *condition == Condition::Ready);
        let roots = describe!(
            aws,
            describe_volumes,
            filters("volume-id", ready.filter_map(|(instance, _)| root_volume_id(instance)))
        );
        let roots: BTreeMap<_, _> =
            roots.iter().map(|volume| (volume.volume_id(), volume)).collect();
        Ok(found
            .into_iter()
            .map(|(instance, condition)| {
                live(instance, roots.get(&root_volume_id(instance)).copied(), condition)
            })
            .collect())
    }

    async fn create(
        aws: &Aws,
        Subject { spec, tags, token, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let interface = InstanceNetworkInterfaceSpecification::builder()
            .device_index(0)
            .set_subnet_id(spec.subnet_id.clone())
            .set_associate_public_ip_address(spec.associate_public_ip_address)
            .set_groups(spec.groups());
        let metadata = InstanceMetadataOptionsRequest::builder()
            .set_http_endpoint(choice(&spec.metadata_options.http_endpoint))
            .set_http_tokens(choice(&spec.metadata_options.http_tokens));
        let mut call = aws
            .ec2()
            .run_instances()
            .client_token(token)
            .min_count(1)
            .max_count(1)
            .image_id(&spec.ami)
            .instance_type(spec.instance_type.as_str().into())
            .set_key_name(spec.key_name.clone())
            .network_interfaces(interface.build())
            .metadata_options(metadata.build())
            .block_device_mappings(spec.root_mapping(aws).await?)
            .tag_specifications(tagged(ResourceType::Instance, tags));
        if !spec.volume_tags.is_empty() {
            call = call.tag_specifications(tagged(ResourceType::Volume, &spec.volume_tags));
        }
        created(call.send().await?.instances().first().and_then(|instance| instance.instance_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        if update.touches(&["vpcSecurityGroupIds"]) && spec.vpc_security_group_ids.is_some() {
            aws.ec2()
                .modify_instance_attribute()
                .instance_id(id)
                .set_groups(spec.groups())
                .send()
                .await?;
        }
        if update.touches(&["metadataOptions"]) {
            let call = aws.ec2().modify_instance_metadata_options().instance_id(id);
            call.set_http_endpoint(choice(&spec.metadata_options.http_endpoint))
                .set_http_tokens(choice(&spec.metadata_options.http_tokens))
                .send()
                .await?;
        }
        if update.touches(&["rootBlockDevice", "volumeTags"]) {
            let volume = update
                .outputs
                .get(ROOT_VOLUME)
                .ok_or_else(|| Fault::not_yet("the root volume is not attached yet"))?;
            super::retag(aws, &[volume], &update.retag("volumeTags")).await?;
            if update.touches(&["rootBlockDevice"]) {
                let [live, wanted] = [&update.live, spec]
                    .map(|side| &side.root_block_device)
                    .map(|root| (&root.volume_type, root.volume_size, root.iops));
                reshape(aws, volume, live, wanted).await?;
            }
        }
        Ok(())
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        super::retag(aws, &[id], retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        aws.ec2().terminate_instances().instance_ids(id).send().await?;
        Ok(())
    }
}
