//! Reads instances, with their root volumes and the attributes that take a call each.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{
    self as sdk, InstanceAttributeName as Attribute, InstanceStateName as State,
};

use super::{Instance, ROOT_VOLUME, RootDevice, STATE};
use crate::ec2::ebs_volume::chosen_iops;
use crate::ec2::launch_options::Credits;
use crate::ec2::{by_id_or_token, filters, read_tags};
use crate::kind::*;

fn root_disk(instance: &sdk::Instance) -> Option<&sdk::EbsInstanceBlockDevice> {
    let mut mappings = instance.block_device_mappings().iter();
    mappings.find(|mapping| mapping.device_name() == instance.root_device_name())?.ebs()
}

pub fn root_volume_id(instance: &sdk::Instance) -> Option<&str> {
    root_disk(instance)?.volume_id()
}

pub async fn describe(aws: &Aws, filters: Vec<sdk::Filter>) -> Result<Vec<sdk::Instance>> {
    let reservations = describe!(aws, describe_instances, filters);
    Ok(reservations.into_iter().flat_map(|reservation| reservation.instances).flatten().collect())
}

/// `None` for one that is gone. A step must hear of one that died at launch, and why.
fn condition(instance: &sdk::Instance, in_step: bool) -> Option<Condition> {
    let reason = instance
        .state_reason()
        .filter(|reason| in_step && !owned(reason.code()).ends_with("InitiatedShutdown"));
    match instance.state()?.name()? {
        State::Terminated => reason.map(|reason| {
            let cause = format!("the instance was terminated: {}", owned(reason.message()));
            failure(&cause, "Correct that, then retry")
        }),
        State::ShuttingDown => Some(Condition::Deleting),
        state => Some(pending_if(matches!(state, State::Pending | State::Stopping))),
    }
}

fn described(instance: &sdk::Instance, root: Option<&sdk::Volume>) -> Instance {
    let placement = instance.placement();
    let profile =
        instance.iam_instance_profile().and_then(|profile| profile.arn()?.rsplit('/').next());
    let monitoring = instance.monitoring().and_then(|monitoring| monitoring.state());
    Instance {
        ami: take(&instance.image_id),
        instance_type: take(&instance.instance_type),
        availability_zone: placement.and_then(|placement| take(&placement.availability_zone)),
        placement_group: placement.and_then(|placement| take(&placement.group_name)),
        tenancy: placement.and_then(|placement| take(&placement.tenancy)),
        subnet_id: take(&instance.subnet_id),
        private_ip: take(&instance.private_ip_address),
        vpc_security_group_ids: Some(
            instance.security_groups().iter().map(|group| owned(group.group_id())).collect(),
        ),
        source_dest_check: instance.source_dest_check,
        key_name: take(&instance.key_name),
        iam_instance_profile: nonempty(profile),
        root_block_device: root.map_or_else(RootDevice::default, |root| RootDevice {
            delete_on_termination: root_disk(instance).and_then(|disk| disk.delete_on_termination),
            encrypted: root.encrypted,
            iops: chosen_iops(root),
            kms_key_id: take(&root.kms_key_id),
            tags: None,
            throughput: root.throughput,
            volume_size: root.size,
            volume_type: take(&root.volume_type),
        }),
        ebs_optimized: instance.ebs_optimized,
        hibernation: instance.hibernation_options().and_then(|options| options.configured),
        monitoring: monitoring.map(|state| matches!(state.as_str(), "enabled" | "pending")),
        capacity_reservation_specification: take(&instance.capacity_reservation_specification),
        cpu_options: take(&instance.cpu_options),
        enclave_options: take(&instance.enclave_options),
        maintenance_options: take(&instance.maintenance_options),
        metadata_options: take(&instance.metadata_options),
        private_dns_name_options: take(&instance.private_dns_name_options),
        ..Instance::default()
    }
}

/// Each of these takes a call, so it is read only if it is declared.
async fn add_attributes(aws: &Aws, subject: &Subject<Instance>, live: &mut Instance) -> Result {
    let (id, declared) = (id_of(subject), &subject.spec);
    let attribute =
        |name| aws.ec2().describe_instance_attribute().instance_id(id).attribute(name).send();
    let is_on = |flag: Option<sdk::AttributeBooleanValue>| {
        Some(flag.and_then(|flag| flag.value) == Some(true))
    };
    // With none declared, it should have none, unless that came from a template or from before us.
    let has_user_data = declared.user_data.is_some() || declared.user_data_base64.is_some();
    if has_user_data
        || !(subject.is_new || subject.is_adopted || declared.launch_template.is_some())
    {
        live.user_data_base64 =
            attribute(Attribute::UserData).await?.user_data.and_then(|data| data.value);
    }
    if declared.disable_api_stop.is_some() {
        live.disable_api_stop = is_on(attribute(Attribute::DisableApiStop).await?.disable_api_stop);
    }
    if declared.disable_api_termination.is_some() {
        live.disable_api_termination =
            is_on(attribute(Attribute::DisableApiTermination).await?.disable_api_termination);
    }
    if declared.instance_initiated_shutdown_behavior.is_some() {
        let reply = attribute(Attribute::InstanceInitiatedShutdownBehavior).await?;
        live.instance_initiated_shutdown_behavior =
            reply.instance_initiated_shutdown_behavior.and_then(|behavior| behavior.value);
    }
    if declared.credit_specification.is_some() {
        let reply =
            aws.ec2().describe_instance_credit_specifications().instance_ids(id).send().await?;
        let cpu_credits = reply
            .instance_credit_specifications()
            .first()
            .and_then(|credits| credits.cpu_credits.clone());
        live.credit_specification = Some(Credits { cpu_credits });
    }
    Ok(())
}

pub(super) async fn read(aws: &Aws, subjects: &[Subject<Instance>]) -> Result<Vec<Live<Instance>>> {
    let instances = describe(aws, by_id_or_token("instance-id", subjects)).await?;
    let in_step = !is_survey(subjects);
    let found: Vec<_> = instances
        .iter()
        .filter_map(|instance| Some((instance, condition(instance, in_step)?)))
        .collect();
    let ready = found.iter().filter(|(_, condition)| *condition == Condition::Ready);
    let roots = describe!(
        aws,
        describe_volumes,
        filters("volume-id", ready.filter_map(|(instance, _)| root_volume_id(instance)))
    );
    let roots: &BTreeMap<_, _> = &roots.iter().map(|volume| (volume.volume_id(), volume)).collect();
    let declared: &BTreeMap<_, _> =
        &subjects.iter().map(|subject| (id_of(subject), subject)).collect();
    each(found, |(instance, condition)| async move {
        let (id, root) =
            (owned(instance.instance_id()), roots.get(&root_volume_id(instance)).copied());
        let (mut spec, subject) = (described(instance, root), declared.get(id.as_str()));
        let declared = subject.map(|subject| &subject.spec);
        let tags = root.map(|root| read_tags(root.tags()));
        match declared {
            Some(declared) if declared.root_block_device.tags.is_some() => {
                spec.root_block_device.tags = tags
            }
            Some(declared) if declared.volume_tags.is_some() => spec.volume_tags = tags,
            _ => {}
        }
        let is_ready = condition == Condition::Ready;
        if let Some(subject) = subject.filter(|_| is_ready) {
            add_attributes(aws, subject, &mut spec).await?;
        }
        let unseen: &[_] = match (is_ready && declared.is_some(), root) {
            (true, Some(_)) => &[],
            (true, None) => &["rootBlockDevice", "volumeTags"],
            (false, _) => &[
                "rootBlockDevice",
                "volumeTags",
                "disableApiStop",
                "disableApiTermination",
                "instanceInitiatedShutdownBehavior",
                "creditSpecification",
                "iamInstanceProfile",
                "sourceDestCheck",
                "userData",
                "userDataBase64",
            ],
        };
        let should_have_none = subject.is_some_and(|subject| {
            let spec = &subject.spec;
            spec.iam_instance_profile.is_none()
                && spec.launch_template.is_none()
                && !subject.is_adopted
        });
        let profile = spec.iam_instance_profile.clone().filter(|_| should_have_none);
        let additions = Vec::from_iter(profile.map(|name| ("iamInstanceProfile".to_owned(), name)));
        Ok(Live {
            condition,
            unseen,
            additions,
            ..Live::new(Some(&id), spec, read_tags(instance.tags()))
        }
        .output("arn", Some(&aws.arn("ec2", &format!("instance/{id}"))))
        .output("publicIp", instance.public_ip_address())
        .output("privateIp", instance.private_ip_address())
        .output(STATE, instance.state().and_then(|state| state.name()).map(State::as_str))
        .output(ROOT_VOLUME, root_volume_id(instance)))
    })
    .await
}
