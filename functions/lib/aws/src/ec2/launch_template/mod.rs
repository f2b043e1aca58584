//! `ec2/LaunchTemplate`. Its fields are those of its latest version, and an update adds a version.

mod data;

use async_trait::async_trait;
use aws_sdk_ec2::types::ResourceType;

pub use self::data::LaunchTemplate;
use super::{filters, read_tags, tagged};
use crate::kind::*;

const LATEST_VERSION: &str = "latestVersion";

/// What one version of a template launches.
pub async fn version(
    aws: &Aws,
    template_id: &str,
    version: &str,
) -> Result<Option<(i64, LaunchTemplate)>> {
    let reply = aws
        .ec2()
        .describe_launch_template_versions()
        .launch_template_id(template_id)
        .versions(version)
        .send()
        .await
        .or_absent()?;
    let version = reply.and_then(|reply| reply.launch_template_versions?.pop());
    Ok(version.and_then(|version| {
        Some((
            version.version_number?,
            LaunchTemplate::from_sdk(
                version.launch_template_name.clone()?,
                version.launch_template_data()?,
            ),
        ))
    }))
}

#[async_trait]
impl Kind for LaunchTemplate {
    const SCHEMA: Schema = Schema {
        replaces: &["name"],
        unique: &["name"],
        // EC2 checks none of a template's references until something is launched from it.
        loose: &[
            "iamInstanceProfile",
            "keyName",
            "userData",
            "vpcSecurityGroupIds",
            "blockDeviceMappings",
        ],
        volatile_outputs: &[LATEST_VERSION],
        ..Schema::new("ec2/LaunchTemplate", Identity::Name)
    };

    fn tidy(&mut self) {
        self.tag_specifications.sort();
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let names = filters(
            "launch-template-name",
            subjects.iter().map(|subject| subject.spec.name.as_str()),
        );
        each_found(describe!(aws, describe_launch_templates, names), |template| async move {
            let latest = version(aws, &owned(template.launch_template_id()), "$Latest").await?;
            Ok(latest.map(|(number, spec)| {
                Live::new(template.launch_template_id(), spec, read_tags(template.tags()))
                    .output(LATEST_VERSION, Some(&number.to_string()))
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
            .launch_template_name(&spec.name)
            .launch_template_data(spec.to_sdk());
        let reply =
            call.tag_specifications(tagged(ResourceType::LaunchTemplate, tags)).send().await?;
        created(reply.launch_template().and_then(|template| template.launch_template_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, _: &Update<Self>) -> Result {
        aws.ec2()
            .create_launch_template_version()
            .launch_template_id(id)
            .launch_template_data(spec.to_sdk())
            .send()
            .await?;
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
