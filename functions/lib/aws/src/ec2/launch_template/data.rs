//! A launch template's fields, to and from the SDK's types.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{
    LaunchTemplateBlockDeviceMappingRequest, LaunchTemplateEbsBlockDeviceRequest,
    LaunchTemplateIamInstanceProfileSpecificationRequest,
    LaunchTemplateInstanceMetadataOptionsRequest, LaunchTemplateTagSpecificationRequest,
    RequestLaunchTemplateData, ResponseLaunchTemplateData,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use stackdrop_model::value::to_fields;

use crate::ec2::instance::MetadataOptions;
use crate::ec2::{read_tags, tag_list};
use crate::kind::{Tags, choice, nonempty, owned, word};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct LaunchTemplate {
    pub(super) name: String,
    image_id: Option<String>,
    instance_type: Option<String>,
    key_name: Option<String>,
    iam_instance_profile: Option<Profile>,
    vpc_security_group_ids: BTreeSet<String>,
    metadata_options: Option<MetadataOptions>,
    block_device_mappings: Vec<Mapping>,
    pub(super) tag_specifications: Vec<TagSpecification>,
    /// As text, so that a plan shows what changes.
    user_data: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Profile {
    arn: Option<String>,
    name: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Mapping {
    device_name: Option<String>,
    ebs: Option<Disk>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Disk {
    volume_type: Option<String>,
    volume_size: Option<i32>,
    iops: Option<i32>,
    encrypted: Option<String>,
    kms_key_id: Option<String>,
    delete_on_termination: Option<String>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(super) struct TagSpecification {
    resource_type: Option<String>,
    tags: Tags,
}

fn flag(text: &Option<String>) -> Option<bool> {
    text.as_deref()?.parse().ok()
}

fn listed<T, U>(items: impl IntoIterator<Item = T>, convert: impl Fn(T) -> U) -> Option<Vec<U>> {
    Some(items.into_iter().map(convert).collect::<Vec<_>>()).filter(|items| !items.is_empty())
}

impl LaunchTemplate {
    /// Whether an instance of one could pass for an instance of the other, once it is retagged.
    pub fn launches_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(to_fields);
        ours.iter().all(|(field, value)| {
            matches!(field.as_str(), "name" | "tagSpecifications") || theirs[field] == *value
        })
    }

    pub fn tags_for(&self, resource_type: &str) -> Tags {
        let matching = self
            .tag_specifications
            .iter()
            .filter(|tags| tags.resource_type.as_deref() == Some(resource_type));
        matching.flat_map(|specification| specification.tags.clone()).collect()
    }

    pub(super) fn to_sdk(&self) -> RequestLaunchTemplateData {
        let profile = |profile: &Profile| {
            LaunchTemplateIamInstanceProfileSpecificationRequest::builder()
                .set_arn(profile.arn.clone())
                .set_name(profile.name.clone())
                .build()
        };
        let metadata = |options: &MetadataOptions| {
            LaunchTemplateInstanceMetadataOptionsRequest::builder()
                .set_http_endpoint(choice(&options.http_endpoint))
                .set_http_tokens(choice(&options.http_tokens))
                .build()
        };
        let disk = |disk: &Disk| {
            LaunchTemplateEbsBlockDeviceRequest::builder()
                .set_volume_type(choice(&disk.volume_type))
                .set_volume_size(disk.volume_size)
                .set_iops(disk.iops)
                .set_encrypted(flag(&disk.encrypted))
                .set_kms_key_id(disk.kms_key_id.clone())
                .set_delete_on_termination(flag(&disk.delete_on_termination))
                .build()
        };
        RequestLaunchTemplateData::builder()
            .set_image_id(self.image_id.clone())
            .set_instance_type(choice(&self.instance_type))
            .set_key_name(self.key_name.clone())
            .set_iam_instance_profile(self.iam_instance_profile.as_ref().map(profile))
            .set_security_group_ids(listed(&self.vpc_security_group_ids, String::clone))
            .set_metadata_options(self.metadata_options.as_ref().map(metadata))
            .set_block_device_mappings(listed(&self.block_device_mappings, |mapping| {
                LaunchTemplateBlockDeviceMappingRequest::builder()
                    .set_device_name(mapping.device_name.clone())
                    .set_ebs(mapping.ebs.as_ref().map(disk))
                    .build()
            }))
            .set_tag_specifications(listed(&self.tag_specifications, |tags| {
                LaunchTemplateTagSpecificationRequest::builder()
                    .set_resource_type(choice(&tags.resource_type))
                    .set_tags(Some(tag_list(&tags.tags)))
                    .build()
            }))
            .set_user_data(self.user_data.as_ref().map(|text| BASE64_STANDARD.encode(text)))
            .build()
    }

    pub(super) fn from_sdk(name: String, data: &ResponseLaunchTemplateData) -> Self {
        let mappings = data.block_device_mappings().iter().map(|mapping| Mapping {
            device_name: mapping.device_name.clone(),
            ebs: mapping.ebs().map(|disk| Disk {
                volume_type: word(disk.volume_type()),
                volume_size: disk.volume_size(),
                iops: disk.iops(),
                encrypted: word(disk.encrypted().as_ref()),
                kms_key_id: disk.kms_key_id.clone(),
                delete_on_termination: word(disk.delete_on_termination().as_ref()),
            }),
        });
        let tags = data.tag_specifications().iter().map(|tags| TagSpecification {
            resource_type: word(tags.resource_type()),
            tags: read_tags(tags.tags()),
        });
        let user_data = BASE64_STANDARD.decode(owned(data.user_data())).unwrap_or_default();
        Self {
            name,
            image_id: data.image_id.clone(),
            instance_type: word(data.instance_type()),
            key_name: data.key_name.clone(),
            iam_instance_profile: data
                .iam_instance_profile()
                .map(|profile| Profile { arn: profile.arn.clone(), name: profile.name.clone() }),
            vpc_security_group_ids: data.security_group_ids().iter().cloned().collect(),
            metadata_options: data.metadata_options().map(|options| MetadataOptions {
                http_endpoint: word(options.http_endpoint()),
                http_tokens: word(options.http_tokens()),
            }),
            block_device_mappings: mappings.collect(),
            tag_specifications: tags.collect(),
            user_data: nonempty(Some(&String::from_utf8_lossy(&user_data))),
        }
    }
}
