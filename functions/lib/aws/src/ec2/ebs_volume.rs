//! `ec2/EBSVolume`

use async_trait::async_trait;
use aws_sdk_ec2::types::{self as sdk, ResourceType, VolumeState as State, VolumeType};
use serde::{Deserialize, Serialize};

use super::{by_id_or_token, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Volume {
    availability_zone: String,
    r#type: Option<String>,
    size: Option<i32>,
    iops: Option<i32>,
    encrypted: Option<bool>,
    kms_key_id: Option<String>,
}

/// A volume's IOPS, if its type lets one choose them.
pub fn chosen_iops(volume: &sdk::Volume) -> Option<i32> {
    volume.iops().filter(|_| {
        matches!(volume.volume_type(), Some(VolumeType::Gp3 | VolumeType::Io1 | VolumeType::Io2))
    })
}

/// The type, size and IOPS of a volume.
pub type Shape<'a> = (&'a Option<String>, Option<i32>, Option<i32>);

/// EC2 allows few modifications a day, so one that would change nothing is not sent.
pub async fn reshape(
    aws: &Aws,
    id: &str,
    live: Shape<'_>,
    (kind, size, iops): Shape<'_>,
) -> Result {
    let size = size.max(live.1);
    if (kind, size, iops.or(live.2)) != live {
        aws.ec2()
            .modify_volume()
            .volume_id(id)
            .set_volume_type(choice(kind))
            .set_size(size)
            .set_iops(iops)
            .send()
            .await?;
    }
    Ok(())
}

#[async_trait]
impl Kind for Volume {
    const SCHEMA: Schema = Schema {
        holds_data: true,
        replaces: &["availabilityZone", "encrypted", "kmsKeyId"],
        computed: &["type", "size", "iops", "encrypted", "kmsKeyId"],
        grows: &["size"],
        seconds_to_ready: 5,
        pace: Pace::new(100, 5.0),
        ..Schema::new("ec2/EBSVolume", Identity::Token)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let volumes = describe!(aws, describe_volumes, by_id_or_token("volume-id", subjects));
        let live = volumes.iter().filter_map(|volume| {
            let condition = match volume.state()? {
                State::Deleted => return None,
                State::Deleting => Condition::Deleting,
                State::Error => Condition::Failed("the volume's state is `error`".into()),
                state => pending_if(*state == State::Creating),
            };
            let spec = Self {
                availability_zone: owned(volume.availability_zone()),
                r#type: word(volume.volume_type()),
                size: volume.size(),
                iops: chosen_iops(volume),
                encrypted: volume.encrypted(),
                kms_key_id: volume.kms_key_id.clone(),
            };
            Some(Live {
                condition,
                ..Live::new(volume.volume_id(), spec, read_tags(volume.tags()))
            })
        });
        Ok(live.collect())
    }

    async fn create(
        aws: &Aws,
        Subject { spec, tags, token, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let call = aws
            .ec2()
            .create_volume()
            .client_token(token)
            .availability_zone(&spec.availability_zone)
            .set_volume_type(choice(&spec.r#type))
            .set_size(spec.size)
            .set_iops(spec.iops)
            .set_encrypted(spec.encrypted)
            .set_kms_key_id(spec.kms_key_id.clone());
        created(
            call.tag_specifications(tagged(ResourceType::Volume, tags)).send().await?.volume_id(),
        )
    }

    async fn update(
        aws: &Aws,
        id: &str,
        spec: &Self,
        Update { live, .. }: &Update<Self>,
    ) -> Result {
        reshape(aws, id, (&live.r#type, live.size, live.iops), (&spec.r#type, spec.size, spec.iops))
            .await
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        super::retag(aws, &[id], retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        aws.ec2().delete_volume().volume_id(id).send().await?;
        Ok(())
    }
}
