//! The request that launches an instance.

use aws_sdk_ec2::types::{
    BlockDeviceMapping, HibernationOptionsRequest, IamInstanceProfileSpecification,
    InstanceNetworkInterfaceSpecification, Placement, ResourceType, RunInstancesMonitoringEnabled,
};

use super::{Device, Instance, RootDevice};
use crate::ec2::launch_options::{Disk, encode_user_data};
use crate::ec2::tagged;
use crate::kind::*;

fn mapping(device: Device) -> BlockDeviceMapping {
    let Device {
        device_name,
        delete_on_termination,
        encrypted,
        iops,
        kms_key_id,
        snapshot_id,
        throughput,
        volume_size,
        volume_type,
    } = device;
    let delete_on_termination = delete_on_termination.or(Some(true));
    let disk = Disk {
        delete_on_termination,
        encrypted,
        iops,
        kms_key_id,
        snapshot_id,
        throughput,
        volume_size,
        volume_type,
    };
    BlockDeviceMapping::builder().device_name(device_name).ebs(disk.put()).build()
}

/// `None` if the image's own settings will do.
async fn root_device(aws: &Aws, spec: &Instance) -> Result<Option<Device>> {
    let root = RootDevice { tags: None, ..spec.root_block_device.clone() };
    if root == RootDevice::default() {
        return Ok(None);
    }
    let ami = spec
        .ami
        .as_ref()
        .ok_or_else(|| Fault::refused("rootBlockDevice needs `ami`, to know the device's name"))?;
    let images = aws.ec2().describe_images().image_ids(ami).send().await?;
    let device_name = images.images().first().and_then(|image| image.root_device_name.clone());
    let device_name = device_name.ok_or_else(|| {
        Fault::refused(format!("there is no image {ami}; give `ami` one of this region's"))
    })?;
    let RootDevice {
        delete_on_termination,
        encrypted,
        iops,
        kms_key_id,
        throughput,
        volume_size,
        volume_type,
        ..
    } = root;
    Ok(Some(Device {
        device_name,
        delete_on_termination,
        encrypted,
        iops,
        kms_key_id,
        snapshot_id: None,
        throughput,
        volume_size,
        volume_type,
    }))
}

pub(super) async fn launch(
    aws: &Aws,
    Subject { spec, tags, token, .. }: &Subject<Instance>,
) -> Result<Created> {
    let devices = root_device(aws, spec).await?.into_iter().chain(spec.ebs_block_device.clone());
    let placement = Placement::builder()
        .set_availability_zone(spec.availability_zone.clone())
        .set_group_name(spec.placement_group.clone())
        .set_tenancy(spec.tenancy.put())
        .build();
    let profile = |name: &String| IamInstanceProfileSpecification::builder().name(name).build();
    let mut call = aws
        .ec2()
        .run_instances()
        .client_token(token)
        .min_count(1)
        .max_count(1)
        .set_image_id(spec.ami.clone())
        .set_instance_type(spec.instance_type.put())
        .set_launch_template(spec.launch_template.put())
        .set_placement(
            Some(placement).filter(|placement| *placement != Placement::builder().build()),
        )
        .set_key_name(spec.key_name.clone())
        .set_iam_instance_profile(spec.iam_instance_profile.as_ref().map(profile))
        .set_user_data(encode_user_data(&spec.user_data, &spec.user_data_base64))
        .set_block_device_mappings(
            Some(Vec::from_iter(devices.map(mapping))).filter(|mappings| !mappings.is_empty()),
        )
        .set_ebs_optimized(spec.ebs_optimized)
        .set_hibernation_options(
            spec.hibernation.map(|on| HibernationOptionsRequest::builder().configured(on).build()),
        )
        .set_monitoring(
            spec.monitoring.map(|on| RunInstancesMonitoringEnabled::builder().enabled(on).build()),
        )
        .set_disable_api_stop(spec.disable_api_stop)
        .set_disable_api_termination(spec.disable_api_termination)
        .set_instance_initiated_shutdown_behavior(spec.instance_initiated_shutdown_behavior.put())
        .set_capacity_reservation_specification(spec.capacity_reservation_specification.put())
        .set_cpu_options(spec.cpu_options.put())
        .set_credit_specification(spec.credit_specification.put())
        .set_enclave_options(spec.enclave_options.put())
        .set_instance_market_options(spec.instance_market_options.put())
        .set_maintenance_options(spec.maintenance_options.put())
        .set_metadata_options(spec.metadata_options.put())
        .set_private_dns_name_options(spec.private_dns_name_options.put())
        .tag_specifications(tagged(ResourceType::Instance, tags));
    if let Some(tags) = &spec.volume_tags {
        call = call.tag_specifications(tagged(ResourceType::Volume, tags));
    }
    let groups = spec.vpc_security_group_ids.clone().map(Vec::from_iter);
    call = if !spec.network_interface.is_empty() {
        call.set_network_interfaces(spec.network_interface.put())
    } else if spec.associate_public_ip_address.is_some() {
        // Only an interface's own specification can say so.
        let interface = InstanceNetworkInterfaceSpecification::builder()
            .device_index(0)
            .set_associate_public_ip_address(spec.associate_public_ip_address)
            .set_subnet_id(spec.subnet_id.clone())
            .set_private_ip_address(spec.private_ip.clone())
            .set_ipv6_address_count(spec.ipv6_address_count)
            .set_groups(groups);
        call.network_interfaces(interface.build())
    } else {
        call.set_subnet_id(spec.subnet_id.clone())
            .set_private_ip_address(spec.private_ip.clone())
            .set_ipv6_address_count(spec.ipv6_address_count)
            .set_security_group_ids(groups)
    };
    created(call.send().await?.instances().first().and_then(|instance| instance.instance_id()))
}
