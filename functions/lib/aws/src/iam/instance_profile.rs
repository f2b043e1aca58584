//! `iam/InstanceProfile`

use stackdrop_model::record::UNIQUE_ID;

use super::{WRITES, default_path, read_tags, tag_list};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct InstanceProfile {
    name: String,
    path: Option<String>,
    role: Option<String>,
}

async fn read_one(aws: &Aws, name: &str) -> Result<Option<Live<InstanceProfile>>> {
    let reply =
        aws.iam().get_instance_profile().instance_profile_name(name).send().await.or_absent()?;
    Ok(reply.and_then(|reply| reply.instance_profile).map(|profile| {
        let spec = InstanceProfile {
            name: name.to_owned(),
            path: Some(profile.path.clone()),
            role: profile.roles().first().map(|role| role.role_name.clone()),
        };
        Live::new(Some(name), spec, read_tags(profile.tags()))
            .output("arn", Some(profile.arn()))
            .output(UNIQUE_ID, Some(profile.instance_profile_id()))
    }))
}

/// A profile holds one role at most.
async fn swap_role(aws: &Aws, name: &str, old: Option<&String>, new: Option<&String>) -> Result {
    if let Some(role) = old.filter(|_| old != new) {
        aws.iam()
            .remove_role_from_instance_profile()
            .instance_profile_name(name)
            .role_name(role)
            .send()
            .await
            .or_absent()?;
    }
    if let Some(role) = new.filter(|_| old != new) {
        aws.iam()
            .add_role_to_instance_profile()
            .instance_profile_name(name)
            .role_name(role)
            .send()
            .await?;
    }
    Ok(())
}

#[async_trait]
impl Kind<Aws> for InstanceProfile {
    const SCHEMA: Schema = Schema {
        access: &[Access::Identity, Access::Passes("role")],
        address: Some("iam::{account}:instance-profile{path}{name}"),
        stand_in: Some("name"),
        replaces: &["name", "path"],
        unique: &["name"],
        pace: WRITES,
        global: true,
        manifest: Some(
            Manifest::new(1, Naming::Field("name")).referring(&[("role", "iam/Role", "id")]),
        ),
        terraform: Some("aws_iam_instance_profile"),
        ..Schema::new("iam/InstanceProfile", Identity::Name)
    };

    fn tidy(&mut self) {
        default_path(&mut self.path);
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| read_one(aws, &subject.spec.name)).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        aws.iam()
            .create_instance_profile()
            .instance_profile_name(&spec.name)
            .set_path(spec.path.clone())
            .set_tags(tag_list(tags)?)
            .send()
            .await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, update: &Update<Self>) -> Result {
        let outcome = swap_role(aws, name, update.live.role.as_ref(), spec.role.as_ref()).await;
        // The read that showed no role was behind.
        reclassify(outcome, "LimitExceeded", FaultKind::NotYet)
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            aws.iam()
                .untag_instance_profile()
                .instance_profile_name(name)
                .set_tag_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.iam()
                .tag_instance_profile()
                .instance_profile_name(name)
                .set_tags(tag_list(&retag.set)?)
                .send()
                .await?;
        }
        Ok(())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        let role = read_one(aws, name).await?.and_then(|live| live.spec.role);
        swap_role(aws, name, role.as_ref(), None).await?;
        aws.iam().delete_instance_profile().instance_profile_name(name).send().await?;
        Ok(())
    }
}
