//! `s3/Bucket`

use aws_sdk_s3::types::{CreateBucketConfiguration, ObjectLockEnabled, Tag, Tagging};
use stackdrop_formats::lookup::Bucket as Place;

use super::place::{locate, location};
use super::policy::BucketPolicy;
use super::public_access_block::PublicAccessBlock;
use super::setting::Configured;
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Bucket {
    bucket: String,
    object_lock_enabled: bool,
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    tags.iter()
        .map(|(key, value)| Ok(Tag::builder().key(key).value(value).build()?))
        .collect::<Result<_>>()
        .map(Some)
}

async fn tags_of(aws: &Aws, name: &str) -> Result<Tags> {
    let reply = aws.s3().get_bucket_tagging().bucket(name).send().await.or_absent()?;
    Ok(reply.into_iter().flat_map(|reply| reply.tag_set).map(|tag| (tag.key, tag.value)).collect())
}

async fn read_one(aws: &Aws, name: &str) -> Result<Option<Live<Bucket>>> {
    let refuse = |problem: &str| Err(Fault::refused(format!("the bucket {name} {problem}")).into());
    match locate(aws, name).await? {
        None => return Ok(None),
        Some(Place::Anothers) => {
            return refuse("is another account's, and names are global; choose another");
        }
        Some(Place::Ours { region }) if region != aws.region => {
            return refuse(&format!(
                "exists in {region}; give that region, or choose another name"
            ));
        }
        Some(Place::Ours { .. }) => {}
    }
    let (tags, lock) = futures::join!(
        tags_of(aws, name),
        aws.s3().get_object_lock_configuration().bucket(name).send()
    );
    let lock =
        lock.or_absent()?.and_then(|reply| reply.object_lock_configuration?.object_lock_enabled);
    let spec = Bucket {
        bucket: name.to_owned(),
        object_lock_enabled: lock == Some(ObjectLockEnabled::Enabled),
    };
    Ok(Some(
        Live::new(Some(name), spec, tags?)
            .output("arn", Some(&format!("arn:{}:s3:::{name}", aws.home.partition)))
            .output("region", Some(&aws.region)),
    ))
}

/// The settings that decide who can reach a bucket, where they are not as a new bucket has them.
async fn openings(aws: &Aws, name: &str) -> Result<Vec<(&'static str, Observed)>> {
    let (policy, block) = futures::try_join!(
        Configured::<BucketPolicy>::find(aws, name),
        Configured::<PublicAccessBlock>::find(aws, name)
    )?;
    let block = block.filter(|block| !block.spec.0.blocks_all());
    Ok(policy.map(Live::into_child).into_iter().chain(block.map(Live::into_child)).collect())
}

#[async_trait]
impl Kind<Aws> for Bucket {
    const SCHEMA: Schema = Schema {
        data: Data::Store,
        deleted_only_if_empty: true,
        address: Some("s3:::{bucket}"),
        replaces: &["bucket", "objectLockEnabled"],
        unique: &["bucket"],
        pace: Pace::new(10, 5.0),
        manifest: Some(Manifest {
            passed_over: &[(
                "forceDestroy",
                Some("stackdrop never empties a bucket, so empty it before it is deleted"),
            )],
            connection: &["id", "arn", "region"],
            ..Manifest::new(2, Naming::Field("bucket"))
        }),
        terraform: Some("aws_s3_bucket"),
        ..Schema::new("s3/Bucket", Identity::Name)
    };

    fn check(&self) -> Result<(), String> {
        let is_plain = self
            .bucket
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c));
        let is_valid = is_plain
            && (3..=63).contains(&self.bucket.len())
            && self.bucket.trim_matches(['.', '-']) == self.bucket;
        require(
            is_valid,
            "a bucket's name takes 3 to 63 small letters, digits, and inner dots and hyphens",
        )
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let mut live = read_one(aws, &subject.spec.bucket).await?;
            if let Some(live) = live.as_mut().filter(|_| is_survey(subjects)) {
                live.children = openings(aws, &live.id).await?;
            }
            Ok(live)
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let mut configuration =
            location(&aws.region).unwrap_or(CreateBucketConfiguration::builder().build());
        configuration.tags = tag_list(tags)?;
        aws.s3()
            .create_bucket()
            .bucket(&spec.bucket)
            .create_bucket_configuration(configuration)
            .set_object_lock_enabled_for_bucket(spec.object_lock_enabled.then_some(true))
            .send()
            .await?;
        created(Some(&spec.bucket))
    }

    /// S3 takes the whole set, other tools' tags included.
    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        let mut tags = tags_of(aws, name).await?;
        tags.retain(|key, _| !retag.remove.contains(key));
        tags.extend(retag.set.clone());
        if tags.is_empty() {
            aws.s3().delete_bucket_tagging().bucket(name).send().await?;
        } else {
            let tagging = Tagging::builder().set_tag_set(tag_list(&tags)?).build()?;
            aws.s3().put_bucket_tagging().bucket(name).tagging(tagging).send().await?;
        }
        Ok(())
    }

    /// An old version or a delete marker holds a bucket as an object does.
    async fn contents(aws: &Aws, subject: &Subject<Self>) -> Result<Option<String>> {
        let reply =
            aws.s3().list_object_versions().bucket(id_of(subject)).max_keys(1).send().await?;
        let is_empty = reply.versions().is_empty() && reply.delete_markers().is_empty();
        Ok((!is_empty).then(|| "the bucket is not empty".into()))
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.s3()
            .delete_bucket()
            .bucket(name)
            .expected_bucket_owner(&aws.home.account)
            .send()
            .await?;
        Ok(())
    }
}
