//! `ec2/EBSVolume`

use aws_sdk_ec2::types::{self as sdk, ResourceType, VolumeState as State, VolumeType};

use super::{by_id_or_token, filters, instance, read_tags, tagged};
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
    throughput: Option<i32>,
    snapshot_id: Option<String>,
    multi_attach_enabled: bool,
    final_snapshot: Option<bool>,
}

/// A volume's IOPS, if its type lets one choose them.
pub fn chosen_iops(volume: &sdk::Volume) -> Option<i32> {
    volume.iops().filter(|_| {
        matches!(volume.volume_type(), Some(VolumeType::Gp3 | VolumeType::Io1 | VolumeType::Io2))
    })
}

/// What can change in a volume while it is in use.
#[derive(PartialEq)]
pub struct Shape {
    pub kind: Option<String>,
    pub size: Option<i32>,
    pub iops: Option<i32>,
    pub throughput: Option<i32>,
}

/// EC2 allows few modifications a day, so one that would change nothing is not sent.
pub async fn reshape(aws: &Aws, id: &str, live: Shape, wanted: Shape) -> Result {
    let Shape { kind, size, iops, throughput } = wanted;
    let size = size.max(live.size);
    let outcome = Shape {
        kind: kind.clone().or(live.kind.clone()),
        size,
        iops: iops.or(live.iops),
        throughput: throughput.or(live.throughput),
    };
    if outcome != live {
        let call =
            aws.ec2().modify_volume().volume_id(id).set_volume_type(kind.put()).set_size(size);
        call.set_iops(iops).set_throughput(throughput).send().await?;
    }
    Ok(())
}

#[async_trait]
impl Kind<Aws> for Volume {
    const SCHEMA: Schema = Schema {
        data: Data::Store,
        safeguards: &[Safeguard::flag("finalSnapshot", Stake::Protection)],
        access: &[Access::Copies("snapshotId")],
        replaces: &[
            "availabilityZone",
            "encrypted",
            "kmsKeyId",
            "snapshotId",
            "multiAttachEnabled",
        ],
        computed: &["type", "size", "iops", "throughput", "encrypted", "kmsKeyId", "snapshotId"],
        unread: &["finalSnapshot"],
        grows: &["size"],
        seconds_to_ready: 5,
        pace: Pace::new(100, 5.0),
        retags_together: true,
        manifest: Some(Manifest {
            keys: &["kmsKeyId"],
            ..Manifest::new(1, Naming::Assigned).referring(&[("kmsKeyId", "kms/Key", "arn")])
        }),
        terraform: Some("aws_ebs_volume"),
        ..Schema::new("ec2/EBSVolume", Identity::Token)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let volumes = describe!(aws, describe_volumes, by_id_or_token("volume-id", subjects));
        let live = volumes.iter().filter_map(|volume| {
            let condition = match volume.state()? {
                State::Deleted => return None,
                State::Deleting => Condition::Deleting,
                State::Error => failure(
                    "the volume's state is `error`",
                    "Retry if it is new, and otherwise restore it from a snapshot",
                ),
                state => pending_if(*state == State::Creating),
            };
            let spec = Self {
                availability_zone: owned(volume.availability_zone()),
                r#type: word(volume.volume_type()),
                size: volume.size(),
                iops: chosen_iops(volume),
                encrypted: volume.encrypted(),
                kms_key_id: take(&volume.kms_key_id),
                throughput: volume.throughput,
                snapshot_id: take(&volume.snapshot_id),
                multi_attach_enabled: volume.multi_attach_enabled == Some(true),
                final_snapshot: None,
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
            .set_volume_type(spec.r#type.put())
            .set_size(spec.size)
            .set_iops(spec.iops)
            .set_throughput(spec.throughput)
            .set_snapshot_id(spec.snapshot_id.clone())
            .set_multi_attach_enabled(spec.multi_attach_enabled.then_some(true))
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
        let [live, wanted] = [live, spec].map(|side| Shape {
            kind: side.r#type.clone(),
            size: side.size,
            iops: side.iops,
            throughput: side.throughput,
        });
        reshape(aws, id, live, wanted).await
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    /// One that only its own run's hosts have is unused, and they go with it.
    async fn contents(aws: &Aws, subject: &Subject<Self>) -> Result<Option<String>> {
        let volumes = describe!(aws, describe_volumes, filters("volume-id", [id_of(subject)]));
        let hosts = volumes
            .iter()
            .flat_map(|volume| volume.attachments())
            .filter_map(|it| it.instance_id());
        let others = hosts.filter(|host| !subject.made_with.contains(*host));
        let others = instance::describe(aws, filters("instance-id", others)).await?;
        let user = others.iter().find(|host| {
            let group = read_tags(host.tags()).remove("aws:autoscaling:groupName");
            group.is_none_or(|group| !subject.made_with.contains(&group))
        });
        Ok(user.map(|host| format!("it is attached to {}", owned(host.instance_id()))))
    }

    async fn delete_all(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<String>> {
        each_found(subjects, |subject| async move {
            let snapshot = match subject.spec.final_snapshot {
                Some(true) => Some(final_snapshot(aws, subject).await?),
                _ => None,
            };
            aws.ec2().delete_volume().volume_id(id_of(subject)).send().await?;
            Ok(snapshot.map(|id| format!("its final snapshot, {id}")))
        })
        .await
    }
}

/// A snapshot holds the data as of its start, and outlives its volume. Returns its id.
async fn final_snapshot(aws: &Aws, subject: &Subject<Volume>) -> Result<String> {
    let id = id_of(subject);
    let description = format!("The final snapshot of {id}");
    let taken = describe!(aws, describe_snapshots, filters("volume-id", [id]));
    if let Some(snapshot) = taken.iter().find(|it| it.description() == Some(&description)) {
        return Ok(owned(snapshot.snapshot_id()));
    }
    let call = aws.ec2().create_snapshot().volume_id(id).description(description);
    let reply =
        call.tag_specifications(tagged(ResourceType::Snapshot, &left_by(subject))).send().await?;
    given(reply.snapshot_id)
}
