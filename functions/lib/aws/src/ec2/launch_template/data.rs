//! What a launch template launches, to and from the SDK's types.
#![allow(deprecated, reason = "files still name Elastic Graphics and Elastic Inference")]

use std::collections::BTreeSet;

use aws_sdk_ec2::types as sdk;
use stackdrop_model::value::to_fields;

use crate::ec2::launch_options::*;
use crate::kind::*;

/// EC2 omits a device whose `noDevice` is empty text. The provider takes that for unset, so files say this.
const OMITTED: &str = "true";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct LaunchTemplate {
    pub(super) name: Option<String>,
    pub(super) description: Option<String>,
    pub(super) default_version: Option<i64>,
    pub(super) update_default_version: Option<bool>,
    image_id: Option<String>,
    instance_type: Option<String>,
    key_name: Option<String>,
    kernel_id: Option<String>,
    ram_disk_id: Option<String>,
    iam_instance_profile: Option<Profile>,
    vpc_security_group_ids: BTreeSet<String>,
    security_group_names: BTreeSet<String>,
    network_interfaces: Vec<Interface>,
    block_device_mappings: Vec<Mapping>,
    tag_specifications: BTreeSet<TagSpecification>,
    pub(super) user_data: Option<String>,
    pub(super) user_data_base64: Option<String>,
    disable_api_stop: Option<bool>,
    disable_api_termination: Option<bool>,
    ebs_optimized: Option<bool>,
    instance_initiated_shutdown_behavior: Option<String>,
    capacity_reservation_specification: Option<CapacityReservation>,
    cpu_options: Option<CpuOptions>,
    credit_specification: Option<Credits>,
    elastic_gpu_specifications: Vec<Gpu>,
    elastic_inference_accelerator: Option<Accelerator>,
    enclave_options: Option<Enclave>,
    hibernation_options: Option<Hibernation>,
    instance_market_options: Option<Market>,
    license_specification: BTreeSet<License>,
    maintenance_options: Option<Maintenance>,
    metadata_options: Option<Metadata>,
    monitoring: Option<Monitoring>,
    placement: Option<Placement>,
    private_dns_name_options: Option<PrivateDnsNames>,
}

blocks! {
    Profile
        to [sdk::LaunchTemplateIamInstanceProfileSpecificationRequest]
        from [sdk::LaunchTemplateIamInstanceProfileSpecification]
    {
        arn: Option<String>,
        name: Option<String>,
    }

    Interface
        to [sdk::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest]
        from [sdk::LaunchTemplateInstanceNetworkInterfaceSpecification]
    {
        associate_carrier_ip_address: Option<bool>,
        associate_public_ip_address: Option<bool>,
        delete_on_termination: Option<bool>,
        description: Option<String>,
        device_index: Option<i32>,
        interface_type: Option<String>,
        ipv4_address_count = secondary_private_ip_address_count: Option<i32>,
        ipv4_prefix_count: Option<i32>,
        ipv6_address_count: Option<i32>,
        ipv6_prefix_count: Option<i32>,
        network_card_index: Option<i32>,
        network_interface_id: Option<String>,
        primary_ipv6: Option<bool>,
        private_ip_address: Option<String>,
        security_groups = groups: BTreeSet<String>,
        subnet_id: Option<String>,
    }

    Mapping to [sdk::LaunchTemplateBlockDeviceMappingRequest] from [sdk::LaunchTemplateBlockDeviceMapping] {
        device_name: Option<String>,
        ebs: Option<Disk>,
        no_device: Option<String>,
        virtual_name: Option<String>,
    }

    TagSpecification to [sdk::LaunchTemplateTagSpecificationRequest] from [sdk::LaunchTemplateTagSpecification] {
        resource_type: Option<String>,
        tags: Tags,
    }

    Gpu to [sdk::ElasticGpuSpecification] from [sdk::ElasticGpuSpecificationResponse] {
        r#type: Option<String>,
    }

    Accelerator
        to [sdk::LaunchTemplateElasticInferenceAccelerator]
        from [sdk::LaunchTemplateElasticInferenceAcceleratorResponse]
    {
        r#type: Option<String>,
    }

    Hibernation to [sdk::LaunchTemplateHibernationOptionsRequest] from [sdk::LaunchTemplateHibernationOptions] {
        configured: Option<bool>,
    }

    License to [sdk::LaunchTemplateLicenseConfigurationRequest] from [sdk::LaunchTemplateLicenseConfiguration] {
        license_configuration_arn: Option<String>,
    }

    Monitoring to [sdk::LaunchTemplatesMonitoringRequest] from [sdk::LaunchTemplatesMonitoring] {
        enabled: Option<bool>,
    }

    Placement to [sdk::LaunchTemplatePlacementRequest] from [sdk::LaunchTemplatePlacement] {
        affinity: Option<String>,
        availability_zone: Option<String>,
        group_name: Option<String>,
        host_id: Option<String>,
        host_resource_group_arn: Option<String>,
        partition_number: Option<i32>,
        spread_domain: Option<String>,
        tenancy: Option<String>,
    }
}

/// Both conversions of the fields that have a member of their own in a template's data.
macro_rules! data {
    ($($field:ident $(= $member:ident)?),+ $(,)?) => {
        fn put_members(&self, data: &mut sdk::RequestLaunchTemplateData) {
            $(blocks!(@member data, $field $($member)?) = self.$field.put();)+
        }

        fn take_members(data: &sdk::ResponseLaunchTemplateData) -> Self {
            Self { $($field: take(&blocks!(@member data, $field $($member)?)),)+ ..Self::default() }
        }
    };
}

impl LaunchTemplate {
    data! {
        image_id, instance_type, key_name, kernel_id, ram_disk_id, iam_instance_profile,
        vpc_security_group_ids = security_group_ids, security_group_names = security_groups,
        network_interfaces, block_device_mappings, tag_specifications, disable_api_stop,
        disable_api_termination, ebs_optimized, instance_initiated_shutdown_behavior,
        capacity_reservation_specification, cpu_options, credit_specification,
        elastic_gpu_specifications, enclave_options, hibernation_options, instance_market_options,
        license_specification = license_specifications, maintenance_options, metadata_options,
        monitoring, placement, private_dns_name_options,
    }

    pub(super) fn to_sdk(&self) -> sdk::RequestLaunchTemplateData {
        let mut data = sdk::RequestLaunchTemplateData::builder()
            .set_user_data(encode_user_data(&self.user_data, &self.user_data_base64))
            .set_elastic_inference_accelerators(
                Vec::from_iter(self.elastic_inference_accelerator.clone()).put(),
            )
            .build();
        self.put_members(&mut data);
        for mapping in data.block_device_mappings.iter_mut().flatten() {
            mapping.no_device = mapping.no_device.is_some().then(String::new);
        }
        data
    }

    pub(super) fn from_sdk(version: &sdk::LaunchTemplateVersion) -> Option<Self> {
        let data = version.launch_template_data()?;
        let mut template = Self {
            name: version.launch_template_name.clone(),
            description: take(&version.version_description),
            user_data_base64: take(&data.user_data),
            elastic_inference_accelerator: data.elastic_inference_accelerators().first().map(take),
            ..Self::take_members(data)
        };
        for (mapping, live) in
            template.block_device_mappings.iter_mut().zip(data.block_device_mappings())
        {
            mapping.no_device = live.no_device.is_some().then(|| OMITTED.into());
        }
        template.tidy();
        Some(template)
    }

    /// EC2 takes an interface with no index for the first, and leaves out an empty block.
    pub(super) fn tidy_lists(&mut self) {
        for interface in &mut self.network_interfaces {
            interface.device_index.get_or_insert(0);
        }
        for mapping in &mut self.block_device_mappings {
            mapping.ebs.take_if(|disk| *disk == Disk::default());
            let is_omitted = !matches!(mapping.no_device.as_deref(), None | Some("" | "false"));
            mapping.no_device = is_omitted.then(|| OMITTED.into());
        }
    }

    /// Whether an instance of one could pass for an instance of the other, once it is retagged.
    pub fn launches_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(to_fields);
        ours.iter().all(|(field, value)| {
            matches!(field.as_str(), "name" | "description" | "tagSpecifications")
                || theirs[field] == *value
        })
    }

    pub fn tags_for(&self, resource_type: &str) -> Tags {
        let matching = self
            .tag_specifications
            .iter()
            .filter(|tags| tags.resource_type.as_deref() == Some(resource_type));
        matching.flat_map(|specification| specification.tags.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_omitted_device_is_sent_as_empty_text() {
        for (written, sent) in [(Some("true"), Some("")), (Some("false"), None), (None, None)] {
            let mapping = Mapping { no_device: nonempty(written), ..Mapping::default() };
            let mut template = LaunchTemplate {
                block_device_mappings: vec![mapping],
                ..LaunchTemplate::default()
            };
            template.tidy_lists();
            assert_eq!(template.to_sdk().block_device_mappings()[0].no_device(), sent);
        }
    }

    #[test]
    fn an_omitted_device_reads_back_as_it_is_written() {
        let mapping = sdk::LaunchTemplateBlockDeviceMapping::builder;
        let data = sdk::ResponseLaunchTemplateData::builder()
            .block_device_mappings(mapping().device_name("/dev/sda1").build())
            .block_device_mappings(mapping().device_name("/dev/sdb").no_device("").build());
        let version =
            sdk::LaunchTemplateVersion::builder().launch_template_data(data.build()).build();
        let mappings = LaunchTemplate::from_sdk(&version).unwrap().block_device_mappings;
        assert_eq!(mappings[0].no_device, None);
        assert_eq!(mappings[1].no_device.as_deref(), Some("true"));
    }
}
