//! `iam/Role`

use stackdrop_model::record::UNIQUE_ID;

use super::role_policy::{policies_of, policy_names};
use super::role_policy_attachment::{attached_to, attachments_of};
use super::{WRITES, default_path, read_tags, tag_list};
use crate::kind::*;
use crate::policy::Policy;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Role {
    name: String,
    path: Option<String>,
    assume_role_policy: Policy,
    description: Option<String>,
    max_session_duration: Option<i32>,
    permissions_boundary: Option<String>,
}

async fn read_one(aws: &Aws, subject: &Subject<Role>) -> Result<Option<Live<Role>>> {
    let name = &subject.spec.name;
    let Some(role) =
        aws.iam().get_role().role_name(name).send().await.or_absent()?.and_then(|reply| reply.role)
    else {
        return Ok(None);
    };
    let spec = Role {
        name: name.clone(),
        path: Some(role.path.clone()),
        assume_role_policy: Policy::from_iam(
            role.assume_role_policy_document().unwrap_or_default(),
        ),
        description: nonempty(role.description()),
        max_session_duration: role.max_session_duration(),
        permissions_boundary: role
            .permissions_boundary()
            .and_then(|boundary| boundary.permissions_boundary_arn.clone()),
    };
    let mut live = Live::new(Some(name), spec, read_tags(role.tags()))
        .output("arn", Some(role.arn()))
        .output(UNIQUE_ID, Some(role.role_id()));
    if subject.since.is_none() {
        let (inline, attached) =
            futures::try_join!(policies_of(aws, name), attachments_of(aws, name))?;
        live.children.extend(inline.into_iter().map(Live::into_child));
        live.children.extend(attached.into_iter().map(Live::into_child));
    }
    Ok(Some(live))
}

#[async_trait]
impl Kind<Aws> for Role {
    const SCHEMA: Schema = Schema {
        access: &[Access::Identity, Access::Trusts("assumeRolePolicy")],
        address: Some("iam::{account}:role{path}{name}"),
        stand_in: Some("name"),
        replaces: &["name", "path"],
        // Ours may not be taken off, so one that is not declared is left as it is.
        computed: &["permissionsBoundary"],
        unique: &["name"],
        pace: WRITES,
        global: true,
        manifest: Some(Manifest {
            passed_over: &[("forceDetachPolicies", None)],
            ..Manifest::new(1, Naming::Field("name"))
        }),
        terraform: Some("aws_iam_role"),
        ..Schema::new("iam/Role", Identity::Name)
    };

    fn tidy(&mut self) {
        default_path(&mut self.path);
        self.max_session_duration.get_or_insert(3600);
        self.description.take_if(|description| description.is_empty());
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| read_one(aws, subject)).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        aws.iam()
            .create_role()
            .role_name(&spec.name)
            .set_path(spec.path.clone())
            .assume_role_policy_document(spec.assume_role_policy.text())
            .set_description(spec.description.clone())
            .set_max_session_duration(spec.max_session_duration)
            .set_permissions_boundary(
                spec.permissions_boundary.as_ref().or(aws.home.boundaries.first()).cloned(),
            )
            .set_tags(tag_list(tags)?)
            .send()
            .await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, update: &Update<Self>) -> Result {
        let iam = aws.iam();
        if update.touches(&["assumeRolePolicy"]) {
            iam.update_assume_role_policy()
                .role_name(name)
                .policy_document(spec.assume_role_policy.text())
                .send()
                .await?;
        }
        if update.touches(&["description", "maxSessionDuration"]) {
            let call =
                iam.update_role().role_name(name).description(owned(spec.description.as_deref()));
            call.set_max_session_duration(spec.max_session_duration).send().await?;
        }
        if let Some(arn) =
            spec.permissions_boundary.as_ref().filter(|_| update.touches(&["permissionsBoundary"]))
        {
            iam.put_role_permissions_boundary()
                .role_name(name)
                .permissions_boundary(arn)
                .send()
                .await?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            aws.iam()
                .untag_role()
                .role_name(name)
                .set_tag_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.iam().tag_role().role_name(name).set_tags(tag_list(&retag.set)?).send().await?;
        }
        Ok(())
    }

    /// IAM refuses to delete a role that has policies.
    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        for arn in attached_to(aws, name).await? {
            aws.iam()
                .detach_role_policy()
                .role_name(name)
                .policy_arn(arn)
                .send()
                .await
                .or_absent()?;
        }
        for policy in policy_names(aws, name).await? {
            aws.iam()
                .delete_role_policy()
                .role_name(name)
                .policy_name(policy)
                .send()
                .await
                .or_absent()?;
        }
        aws.iam().delete_role().role_name(name).send().await?;
        Ok(())
    }
}
