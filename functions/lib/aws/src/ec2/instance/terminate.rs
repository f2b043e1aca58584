//! Terminates an instance, and says which of its disks stay.

use super::{Instance, describe};
use crate::ec2::{filters, flag, retag};
use crate::kind::*;

pub(super) async fn terminate(aws: &Aws, subject: &Subject<Instance>) -> Result<Vec<String>> {
    let (id, spec) = (id_of(subject), &subject.spec);
    let staying = disks_that_stay(aws, id, spec).await?;
    if !staying.is_empty() {
        let ids = Vec::from_iter(staying.iter().map(String::as_str));
        retag(aws, &ids, &Retag { set: left_by(subject), remove: Vec::new() }).await?;
    }
    // Stop protection also refuses a termination, which has its own.
    if spec.disable_api_stop == Some(true) {
        let call = aws.ec2().modify_instance_attribute().instance_id(id);
        call.disable_api_stop(flag(false)).send().await?;
    }
    aws.ec2().terminate_instances().instance_ids(id).send().await?;
    Ok(staying.iter().map(|volume| format!("its volume {volume}")).collect())
}

/// Those that it was launched with. A volume that was attached later is someone else's.
async fn disks_that_stay(aws: &Aws, id: &str, spec: &Instance) -> Result<Vec<String>> {
    let declared = spec.ebs_block_device.iter().map(|device| device.delete_on_termination);
    let mut choices = declared.chain([spec.root_block_device.delete_on_termination]);
    if !choices.any(|goes| goes == Some(false)) && spec.launch_template.is_none() {
        return Ok(Vec::new());
    }
    let mut staying = Vec::new();
    for instance in describe(aws, filters("instance-id", [id])).await? {
        for mapping in instance.block_device_mappings() {
            let is_its_own = mapping.device_name() == instance.root_device_name()
                || spec
                    .ebs_block_device
                    .iter()
                    .any(|device| mapping.device_name() == Some(&device.device_name));
            let disk = mapping
                .ebs()
                .filter(|disk| is_its_own && disk.delete_on_termination() == Some(false));
            staying.extend(disk.and_then(|disk| disk.volume_id.clone()));
        }
    }
    Ok(staying)
}
