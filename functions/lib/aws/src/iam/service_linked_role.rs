//! `iam/ServiceLinkedRole`. A new account lacks it, and every stack in the account shares it.

use super::WRITES;
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ServiceLinkedRole {
    aws_service_name: String,
}

#[async_trait]
impl Kind<Aws> for ServiceLinkedRole {
    const SCHEMA: Schema = Schema {
        tagged: false,
        replaces: &["awsServiceName"],
        pace: WRITES,
        ..Schema::new("iam/ServiceLinkedRole", Identity::Shared)
    };

    fn natural_key(&self) -> Option<String> {
        Some(self.aws_service_name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let service = &subject.spec.aws_service_name;
            let path = format!("/aws-service-role/{service}/");
            let roles = aws
                .iam()
                .list_roles()
                .path_prefix(path)
                .into_paginator()
                .items()
                .send()
                .try_collect()
                .await?;
            // One with a custom suffix is not the one that the service uses by default.
            let default = roles.iter().find(|role| !role.role_name().contains('_'));
            Ok(default.map(|role| {
                Live::new(Some(role.arn()), Self { aws_service_name: service.clone() }, Tags::new())
            }))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        created(
            aws.iam()
                .create_service_linked_role()
                .aws_service_name(&spec.aws_service_name)
                .send()
                .await?
                .role()
                .map(|role| role.arn()),
        )
    }
}
