//! The changes that an instance takes only while it is stopped. Each call goes one move further.
//!
//! One that was running is started again, and one that was stopped stays so. Nothing in EC2 tells
//! the two apart once both are stopped, so we tag the first before we stop it.

use aws_sdk_ec2::primitives::Blob;
use aws_sdk_ec2::types::{AttributeValue, SecureBlobAttributeValue};

use super::{Instance, STATE, USER_DATA, describe};
use crate::ec2::launch_options::user_data_bytes;
use crate::ec2::{filters, flag, read_tags, retag};
use crate::kind::*;

/// Unlike our other tags it is compared, so that a restart which was cut short is drift.
pub(super) const RESTARTING: &str = "stackdrop-restarting";

pub(super) async fn change_while_stopped(
    aws: &Aws,
    id: &str,
    spec: &Instance,
    update: &Update<Instance>,
) -> Result {
    let (live, ec2) = (&update.live, aws.ec2());
    let attribute = || ec2.modify_instance_attribute().instance_id(id);
    let new_type =
        spec.instance_type.as_ref().filter(|wanted| live.instance_type.as_ref() != Some(wanted));
    let [data, wanted_data] =
        [live, spec].map(|side| user_data_bytes(&side.user_data, &side.user_data_base64));
    let new_data = Some(wanted_data).filter(|wanted| *wanted != data && update.touches(USER_DATA));
    let must_stop = new_type.is_some() || new_data.is_some();
    let must_wait =
        || Fault::new(FaultKind::InUse, "", "it must stop before its type or user data can change");

    match update.outputs.get(STATE).map(String::as_str) {
        Some("running") if must_stop => {
            let mark = Tags::from([(RESTARTING.into(), "true".into())]);
            retag(aws, &[id], &Retag { set: mark, remove: Vec::new() }).await?;
            if live.disable_api_stop == Some(true) {
                attribute().disable_api_stop(flag(false)).send().await?;
            }
            ec2.stop_instances().instance_ids(id).send().await?;
            return Err(must_wait().into());
        }
        Some("stopped") => {}
        Some("running" | "pending") if !must_stop => {}
        _ => return Err(must_wait().into()),
    }
    if let Some(wanted) = new_type {
        attribute().instance_type(AttributeValue::builder().value(wanted).build()).send().await?;
    }
    if let Some(wanted) = new_data {
        attribute()
            .user_data(SecureBlobAttributeValue::builder().value(Blob::new(wanted)).build())
            .send()
            .await?;
    }
    let instances = describe(aws, filters("instance-id", [id])).await?;
    if instances.iter().any(|instance| read_tags(instance.tags()).contains_key(RESTARTING)) {
        ec2.start_instances().instance_ids(id).send().await?;
        if spec.disable_api_stop == Some(true) {
            attribute().disable_api_stop(flag(true)).send().await?;
        }
        retag(aws, &[id], &Retag { set: Tags::new(), remove: vec![RESTARTING.into()] }).await?;
    }
    Ok(())
}
