//! `kms/Key`

use aws_sdk_kms::types::{KeyManagerType, KeyMetadata, KeySpec, KeyState, OriginType, Tag};
use serde_json::json;
use stackdrop_model::policy::statements;

use crate::kind::*;
use crate::policy::Policy;

const POLICY_NAME: &str = "default";
const USUAL_ROTATION_DAYS: i32 = 365;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Key {
    description: Option<String>,
    key_usage: Option<String>,
    customer_master_key_spec: Option<String>,
    multi_region: bool,
    is_enabled: Option<bool>,
    enable_key_rotation: bool,
    rotation_period_in_days: Option<i32>,
    policy: Option<Policy>,
    bypass_policy_lockout_safety_check: Option<bool>,
    deletion_window_in_days: Option<i32>,
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    let tag = |(key, value)| Ok(Tag::builder().tag_key(key).tag_value(value).build()?);
    tags.iter().map(tag).collect::<Result<_>>().map(Some)
}

async fn tags_of(aws: &Aws, id: &str) -> Result<Tags> {
    let tags = aws
        .kms()
        .list_resource_tags()
        .key_id(id)
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await?;
    Ok(tags.into_iter().map(|tag| (tag.tag_key, tag.tag_value)).collect())
}

/// KMS has no search, so this reads the tags of every key that we may read.
async fn search(aws: &Aws, subjects: &[&Subject<Key>]) -> Result<Vec<String>> {
    if subjects.is_empty() {
        return Ok(Vec::new());
    }
    let keys = aws.kms().list_keys().into_paginator().items().send().try_collect().await?;
    each_found(keys, |key| async move {
        let tags = match tags_of(aws, &owned(key.key_id())).await {
            Err(AwsError(fault))
                if matches!(fault.kind, FaultKind::Refused | FaultKind::NotFound) =>
            {
                return Ok(None);
            }
            tags => tags?,
        };
        let is_sought =
            subjects.iter().any(|subject| tags.get(subject.search_tag()) == Some(&subject.token));
        Ok(key.key_id.filter(|_| is_sought))
    })
    .await
}

async fn rotation(aws: &Aws, key: &KeyMetadata) -> Result<Option<i32>> {
    if key.key_spec() != Some(&KeySpec::SymmetricDefault)
        || key.origin() != Some(&OriginType::AwsKms)
    {
        return Ok(None);
    }
    let reply = aws.kms().get_key_rotation_status().key_id(&key.key_id).send().await?;
    Ok(reply
        .key_rotation_enabled
        .then(|| reply.rotation_period_in_days.unwrap_or(USUAL_ROTATION_DAYS)))
}

async fn read_one(aws: &Aws, id: String) -> Result<Option<Live<Key>>> {
    let key = aws
        .kms()
        .describe_key()
        .key_id(&id)
        .send()
        .await
        .or_absent()?
        .and_then(|reply| reply.key_metadata);
    let is_usable = |key: &KeyMetadata| {
        !matches!(
            key.key_state(),
            Some(KeyState::PendingDeletion | KeyState::PendingReplicaDeletion)
        )
    };
    let Some(key) = key.filter(is_usable) else { return Ok(None) };
    let policy = async {
        Ok(aws.kms().get_key_policy().key_id(&id).policy_name(POLICY_NAME).send().await?.policy)
    };
    let tags = async {
        if key.key_manager() == Some(&KeyManagerType::Aws) {
            Ok(Tags::new())
        } else {
            tags_of(aws, &id).await
        }
    };
    let (policy, rotation, tags) = futures::try_join!(policy, rotation(aws, &key), tags)?;
    let spec = Key {
        description: take(&key.description),
        key_usage: take(&key.key_usage),
        customer_master_key_spec: take(&key.key_spec),
        multi_region: key.multi_region == Some(true),
        is_enabled: Some(key.enabled),
        enable_key_rotation: rotation.is_some(),
        rotation_period_in_days: rotation,
        policy: policy.map(Policy::from),
        ..Key::default()
    };
    Ok(Some(
        Live::new(Some(&id), spec, tags)
            .output("arn", key.arn())
            .output("keyId", Some(&key.key_id)),
    ))
}

/// Whom a key's policy lets in from outside, which the default one never does.
fn outsiders_of(key: &Key, account: &str) -> Vec<(String, String)> {
    let statements = key.policy.iter().flat_map(|policy| statements(policy.text())).flatten();
    let outsiders = statements.flat_map(|statement| statement.outsiders(account));
    outsiders.map(|who| ("policy".to_owned(), format!("it gives access to {who}"))).collect()
}

/// What KMS gives a key that is made without a policy.
fn default_policy(aws: &Aws) -> String {
    let statement = json!({
        "Sid": "Enable IAM User Permissions", "Effect": "Allow", "Principal": {"AWS": aws.home.arn("iam", "", "root")},
        "Action": "kms:*", "Resource": "*",
    });
    json!({"Version": "2012-10-17", "Id": "key-default-1", "Statement": [statement]}).to_string()
}

#[async_trait]
impl Kind<Aws> for Key {
    const SCHEMA: Schema = Schema {
        data: Data::Store,
        safeguards: &[
            Safeguard::flag("isEnabled", Stake::Data),
            Safeguard::new("deletionWindowInDays", Safer::Higher(Some(30)), Stake::Protection),
        ],
        access: &[Access::Admits {
            field: "policy",
            control: "kms:PutKeyPolicy",
            must_allow: true,
        }],
        replaces: &["keyUsage", "customerMasterKeySpec", "multiRegion"],
        computed: &["policy"],
        unread: &["bypassPolicyLockoutSafetyCheck", "deletionWindowInDays"],
        after_delete: Some(
            "is pending deletion. Until its waiting period ends, `aws kms cancel-key-deletion` brings it back",
        ),
        pace: Pace::new(5, 4.0),
        manifest: Some(Manifest::new(1, Naming::Assigned)),
        terraform: Some("aws_kms_key"),
        ..Schema::new("kms/Key", Identity::Tag)
    };

    fn tidy(&mut self) {
        self.key_usage.get_or_insert_with(|| "ENCRYPT_DECRYPT".into());
        self.customer_master_key_spec.get_or_insert_with(|| "SYMMETRIC_DEFAULT".into());
        self.is_enabled.get_or_insert(true);
        self.rotation_period_in_days.take_if(|days| [0, USUAL_ROTATION_DAYS].contains(days));
    }

    fn check(&self) -> Result<(), String> {
        require(
            self.deletion_window_in_days.is_none_or(|days| (7..=30).contains(&days)),
            "deletionWindowInDays must be from 7 to 30",
        )?;
        require(
            self.enable_key_rotation || self.rotation_period_in_days.is_none(),
            "rotationPeriodInDays needs `enableKeyRotation: true`",
        )
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let unknown: Vec<_> =
            subjects.iter().filter(|subject| subject.physical_id.is_none()).collect();
        let mut ids = search(aws, &unknown).await?;
        ids.extend(subjects.iter().filter_map(|subject| subject.physical_id.clone()));
        let mut found = each_found(ids, |id| read_one(aws, id)).await?;
        for live in &mut found {
            let is_its =
                |subject: &&Subject<Self>| id_of(subject) == live.id && !subject.is_adopted;
            if subjects.iter().find(is_its).is_some_and(|subject| subject.spec.policy.is_none()) {
                live.additions = outsiders_of(&live.spec, &aws.home.account);
            }
        }
        Ok(found)
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let reply = aws
            .kms()
            .create_key()
            .set_description(spec.description.clone())
            .set_key_usage(spec.key_usage.put())
            .set_key_spec(spec.customer_master_key_spec.put())
            .multi_region(spec.multi_region)
            .set_policy(spec.policy.as_ref().map(|policy| policy.text().to_owned()))
            .set_bypass_policy_lockout_safety_check(spec.bypass_policy_lockout_safety_check)
            .set_tags(tag_list(tags)?)
            .send()
            .await?;
        created(reply.key_metadata().map(KeyMetadata::key_id))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        let (kms, enabled) = (aws.kms(), spec.is_enabled != Some(false));
        let rotates = update.touches(&["enableKeyRotation", "rotationPeriodInDays"]);
        // Rotation changes only while the key is enabled.
        if (enabled && update.touches(&["isEnabled"]))
            || (rotates && update.live.is_enabled == Some(false))
        {
            kms.enable_key().key_id(id).send().await?;
        }
        if update.touches(&["description"]) {
            kms.update_key_description()
                .key_id(id)
                .description(owned(spec.description.as_deref()))
                .send()
                .await?;
        }
        if update.touches(&["policy"]) {
            let policy = spec
                .policy
                .as_ref()
                .map_or_else(|| default_policy(aws), |policy| policy.text().to_owned());
            let call = kms.put_key_policy().key_id(id).policy_name(POLICY_NAME).policy(policy);
            call.set_bypass_policy_lockout_safety_check(spec.bypass_policy_lockout_safety_check)
                .send()
                .await?;
        }
        if rotates && spec.enable_key_rotation {
            let days = spec.rotation_period_in_days.unwrap_or(USUAL_ROTATION_DAYS);
            kms.enable_key_rotation().key_id(id).rotation_period_in_days(days).send().await?;
        } else if rotates {
            kms.disable_key_rotation().key_id(id).send().await?;
        }
        if !enabled {
            kms.disable_key().key_id(id).send().await?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            aws.kms()
                .untag_resource()
                .key_id(id)
                .set_tag_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.kms().tag_resource().key_id(id).set_tags(tag_list(&retag.set)?).send().await?;
        }
        Ok(())
    }

    /// Its deletion can be cancelled for a week or more.
    async fn contents(_: &Aws, _: &Subject<Self>) -> Result<Option<String>> {
        Ok(None)
    }

    async fn delete(aws: &Aws, id: &str, spec: &Self) -> Result {
        aws.kms()
            .schedule_key_deletion()
            .key_id(id)
            .set_pending_window_in_days(spec.deletion_window_in_days)
            .send()
            .await?;
        Ok(())
    }
}
