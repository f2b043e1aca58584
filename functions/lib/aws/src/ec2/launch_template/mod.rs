//! `ec2/LaunchTemplate`. Its fields are those of its latest version, and an update adds a version.

mod data;

use aws_sdk_ec2::types::ResourceType;

pub use self::data::LaunchTemplate;
use super::launch_options::{check_user_data, tidy_user_data};
use super::{filters, read_tags, tagged};
use crate::kind::*;

const LATEST_VERSION: &str = "latestVersion";

/// What one version of a template launches.
pub async fn version(
    aws: &Aws,
    template_id: &str,
    version: &str,
) -> Result<Option<(i64, LaunchTemplate)>> {
    let call = aws.ec2().describe_launch_template_versions().launch_template_id(template_id);
    let reply = call.versions(version).send().await.or_absent()?;
    let version = reply.and_then(|reply| reply.launch_template_versions?.pop());
    Ok(version.and_then(|version| version.version_number.zip(LaunchTemplate::from_sdk(&version))))
}

#[async_trait]
impl Kind<Aws> for LaunchTemplate {
    const SCHEMA: Schema = Schema {
        access: &[
            Access::KeepsVersions,
            Access::Passes("iamInstanceProfile.arn"),
            Access::Passes("iamInstanceProfile.name"),
            Access::Copies("blockDeviceMappings.ebs.snapshotId"),
        ],
        replaces: &["name"],
        computed: &["name", "defaultVersion"],
        unread: &["updateDefaultVersion"],
        unique: &["name"],
        // EC2 checks none of a template's references until something is launched from it.
        loose: &[
            "iamInstanceProfile",
            "keyName",
            "userData",
            "vpcSecurityGroupIds",
            "securityGroupNames",
            "networkInterfaces",
            "blockDeviceMappings",
        ],
        volatile_outputs: &[LATEST_VERSION],
        manifest: Some(Manifest::new(2, Naming::AssignedAndNamed("name")).referring(&[
            ("blockDeviceMappings.ebs.kmsKeyId", "kms/Key", "arn"),
            ("iamInstanceProfile.arn", "iam/InstanceProfile", "arn"),
            ("iamInstanceProfile.name", "iam/InstanceProfile", "id"),
            ("keyName", "ec2/KeyPair", "id"),
            ("networkInterfaces.networkInterfaceId", "ec2/NetworkInterface", "id"),
            ("networkInterfaces.securityGroups", "ec2/SecurityGroup", "id"),
            ("networkInterfaces.subnetId", "ec2/Subnet", "id"),
            ("securityGroupNames", "ec2/SecurityGroup", "name"),
            ("vpcSecurityGroupIds", "ec2/SecurityGroup", "id"),
        ])),
        terraform: Some("aws_launch_template"),
        ..Schema::new("ec2/LaunchTemplate", Identity::Name)
    };

    fn tidy(&mut self) {
        tidy_user_data(&mut self.user_data, &mut self.user_data_base64);
        self.tidy_lists();
        self.default_version.take_if(|_| self.update_default_version == Some(true));
    }

    fn check(&self) -> Result<(), String> {
        check_user_data(&self.user_data, &self.user_data_base64)
    }

    fn natural_key(&self) -> Option<String> {
        self.name.clone()
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let names = filters(
            "launch-template-name",
            subjects.iter().filter_map(|subject| subject.spec.name.as_deref()),
        );
        let mut templates = describe!(aws, describe_launch_templates, names);
        // There is no filter for ids, and asking for one that is missing fails the call.
        let unnamed = subjects.iter().filter(|subject| subject.spec.name.is_none());
        templates.extend(
            each_found(Vec::from_iter(unnamed), |subject| async move {
                let reply = aws
                    .ec2()
                    .describe_launch_templates()
                    .launch_template_ids(id_of(subject))
                    .send()
                    .await;
                Ok(reply.or_absent()?.and_then(|reply| reply.launch_templates?.pop()))
            })
            .await?,
        );
        each_found(templates, |template| async move {
            let id = owned(template.launch_template_id());
            Ok(version(aws, &id, "$Latest").await?.map(|(number, mut spec)| {
                spec.default_version = template.default_version_number;
                Live::new(Some(&id), spec, read_tags(template.tags()))
                    .output(LATEST_VERSION, Some(&number.to_string()))
                    .output("arn", Some(&aws.arn("ec2", &format!("launch-template/{id}"))))
                    .output("name", template.launch_template_name())
            }))
        })
        .await
    }

    async fn create(
        aws: &Aws,
        Subject { spec, tags, token, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let call = aws
            .ec2()
            .create_launch_template()
            .client_token(token)
            .set_launch_template_name(spec.name.clone())
            .set_version_description(spec.description.clone())
            .launch_template_data(spec.to_sdk());
        let reply =
            call.tag_specifications(tagged(ResourceType::LaunchTemplate, tags)).send().await?;
        created(reply.launch_template().and_then(|template| template.launch_template_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        let mut latest = update.outputs.get(LATEST_VERSION).cloned();
        let is_about_defaults =
            |root: &str| matches!(root, "tags" | "defaultVersion" | "updateDefaultVersion");
        if !update.differences.iter().all(|difference| is_about_defaults(difference.root())) {
            let call = aws.ec2().create_launch_template_version().launch_template_id(id);
            let reply = call
                .set_version_description(spec.description.clone())
                .launch_template_data(spec.to_sdk())
                .send()
                .await?;
            latest = word(
                reply.launch_template_version().and_then(|version| version.version_number.as_ref()),
            );
        }
        let fixed =
            word(spec.default_version.as_ref()).filter(|_| update.touches(&["defaultVersion"]));
        if let Some(default) =
            fixed.or(latest.filter(|_| spec.update_default_version == Some(true)))
        {
            aws.ec2()
                .modify_launch_template()
                .launch_template_id(id)
                .default_version(default)
                .send()
                .await?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        super::retag(aws, &[id], retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        aws.ec2().delete_launch_template().launch_template_id(id).send().await?;
        Ok(())
    }
}
