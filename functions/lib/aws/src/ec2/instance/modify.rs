//! Changes to an instance that keep its id and its disks.

use aws_sdk_ec2::types::{
    AttributeValue, EbsInstanceBlockDeviceSpecification, IamInstanceProfileSpecification,
    InstanceBlockDeviceMappingSpecification, InstanceCreditSpecificationRequest,
};

use super::restart::{RESTARTING, change_while_stopped};
use super::{Instance, ROOT_VOLUME, USER_DATA, describe};
use crate::ec2::ebs_volume::{Shape, reshape};
use crate::ec2::{filter, filters, flag, retag};
use crate::kind::*;

fn text(value: &str) -> AttributeValue {
    AttributeValue::builder().value(value).build()
}

pub(super) async fn modify(
    aws: &Aws,
    id: &str,
    spec: &Instance,
    update: &Update<Instance>,
) -> Result {
    let ec2 = aws.ec2();
    let attribute = || ec2.modify_instance_attribute().instance_id(id);
    let shutdown = spec.instance_initiated_shutdown_behavior.as_deref().unwrap_or("stop");
    let groups = spec.vpc_security_group_ids.clone().map(Vec::from_iter);
    // One attribute to a call.
    let calls = [
        (groups.is_some().then_some("vpcSecurityGroupIds"), attribute().set_groups(groups)),
        (
            Some("sourceDestCheck"),
            attribute().source_dest_check(flag(spec.source_dest_check != Some(false))),
        ),
        (
            Some("disableApiTermination"),
            attribute().disable_api_termination(flag(spec.disable_api_termination == Some(true))),
        ),
        (
            Some("instanceInitiatedShutdownBehavior"),
            attribute().instance_initiated_shutdown_behavior(text(shutdown)),
        ),
    ];
    for (field, call) in calls {
        if update.touches(field.as_slice()) {
            call.send().await?;
        }
    }
    if let Some(options) =
        spec.metadata_options.as_ref().filter(|_| update.touches(&["metadataOptions"]))
    {
        ec2.modify_instance_metadata_options()
            .instance_id(id)
            .set_http_endpoint(options.http_endpoint.put())
            .set_http_protocol_ipv6(options.http_protocol_ipv6.put())
            .set_http_put_response_hop_limit(options.http_put_response_hop_limit)
            .set_http_tokens(options.http_tokens.put())
            .set_instance_metadata_tags(options.instance_metadata_tags.put())
            .send()
            .await?;
    }
    if update.touches(&["maintenanceOptions"]) {
        let recovery =
            spec.maintenance_options.as_ref().and_then(|options| options.auto_recovery.as_deref());
        let call = ec2.modify_instance_maintenance_options().instance_id(id);
        call.auto_recovery(recovery.unwrap_or("default").into()).send().await?;
    }
    if let Some(credits) =
        spec.credit_specification.as_ref().filter(|_| update.touches(&["creditSpecification"]))
    {
        let credits = InstanceCreditSpecificationRequest::builder()
            .instance_id(id)
            .set_cpu_credits(credits.cpu_credits.clone());
        ec2.modify_instance_credit_specification()
            .instance_credit_specifications(credits.build())
            .send()
            .await?;
    }
    match spec.monitoring {
        _ if !update.touches(&["monitoring"]) => {}
        Some(true) => drop(ec2.monitor_instances().instance_ids(id).send().await?),
        _ => drop(ec2.unmonitor_instances().instance_ids(id).send().await?),
    }
    if update.touches(&["iamInstanceProfile"]) {
        swap_profile(aws, id, spec.iam_instance_profile.as_ref()).await?;
    }
    if update.touches(&["rootBlockDevice", "volumeTags"]) {
        modify_root(aws, id, spec, update).await?;
    }
    let mut tags = update.retag("tags");
    let is_restarting = tags.remove.extract_if(.., |key| key == RESTARTING).count() > 0;
    retag(aws, &[id], &tags).await?;
    if is_restarting || update.touches(&["instanceType"]) || update.touches(USER_DATA) {
        change_while_stopped(aws, id, spec, update).await?;
    }
    if update.touches(&["disableApiStop"]) {
        attribute().disable_api_stop(flag(spec.disable_api_stop == Some(true))).send().await?;
    }
    Ok(())
}

async fn swap_profile(aws: &Aws, id: &str, name: Option<&String>) -> Result {
    let ec2 = aws.ec2();
    let reply = ec2
        .describe_iam_instance_profile_associations()
        .filters(filter("instance-id", [id]))
        .send()
        .await?;
    let current = reply.iam_instance_profile_associations().iter().find(|association| {
        association.state().is_some_and(|state| state.as_str().starts_with("associat"))
    });
    let profile = name.map(|name| IamInstanceProfileSpecification::builder().name(name).build());
    match (current.and_then(|association| association.association_id()), profile) {
        (Some(current), Some(profile)) => {
            ec2.replace_iam_instance_profile_association()
                .association_id(current)
                .iam_instance_profile(profile)
                .send()
                .await?;
        }
        (Some(current), None) => {
            drop(ec2.disassociate_iam_instance_profile().association_id(current).send().await?)
        }
        (None, Some(profile)) => drop(
            ec2.associate_iam_instance_profile()
                .instance_id(id)
                .iam_instance_profile(profile)
                .send()
                .await?,
        ),
        (None, None) => {}
    }
    Ok(())
}

async fn modify_root(aws: &Aws, id: &str, spec: &Instance, update: &Update<Instance>) -> Result {
    let volume = update
        .outputs
        .get(ROOT_VOLUME)
        .ok_or_else(|| Fault::not_yet("the root volume is not attached yet"))?;
    for field in ["volumeTags", "rootBlockDevice.tags"] {
        retag(aws, &[volume], &update.retag(field)).await?;
    }
    if update.touches(&["rootBlockDevice.deleteOnTermination"]) {
        let device = describe(aws, filters("instance-id", [id]))
            .await?
            .pop()
            .and_then(|instance| instance.root_device_name);
        let goes = spec.root_block_device.delete_on_termination != Some(false);
        let disk = EbsInstanceBlockDeviceSpecification::builder()
            .volume_id(volume)
            .delete_on_termination(goes);
        let mapping = InstanceBlockDeviceMappingSpecification::builder()
            .set_device_name(device)
            .ebs(disk.build());
        aws.ec2()
            .modify_instance_attribute()
            .instance_id(id)
            .block_device_mappings(mapping.build())
            .send()
            .await?;
    }
    let [live, wanted] =
        [&update.live, spec].map(|side| &side.root_block_device).map(|root| Shape {
            kind: root.volume_type.clone(),
            size: root.volume_size,
            iops: root.iops,
            throughput: root.throughput,
        });
    reshape(aws, volume, live, wanted).await
}
