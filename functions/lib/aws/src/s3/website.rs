//! `s3/BucketWebsiteConfiguration`

use aws_sdk_s3::types as sdk;

use super::setting::{Setting, schema};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Website {
    bucket: String,
    index_document: Option<Index>,
    error_document: Option<ErrorPage>,
    redirect_all_requests_to: Option<Elsewhere>,
    routing_rule: Vec<Rule>,
}

blocks! {
    Index to [] from [] {
        suffix: String,
    }

    ErrorPage to [] from [] {
        key: String,
    }

    Elsewhere to [] from [] {
        host_name: String,
        protocol: Option<String>,
    }

    Rule to [sdk::RoutingRule] from [sdk::RoutingRule] {
        condition: Option<When>,
        redirect: Option<Redirect>,
    }

    When to [sdk::Condition] from [sdk::Condition] {
        http_error_code_returned_equals: Option<String>,
        key_prefix_equals: Option<String>,
    }

    Redirect to [sdk::Redirect] from [sdk::Redirect] {
        host_name: Option<String>,
        http_redirect_code: Option<String>,
        protocol: Option<String>,
        replace_key_prefix_with: Option<String>,
        replace_key_with: Option<String>,
    }
}

#[async_trait]
impl Setting for Website {
    const SCHEMA: Schema =
        schema("s3/BucketWebsiteConfiguration", "aws_s3_bucket_website_configuration", 2, false);

    fn bucket(&self) -> &str {
        &self.bucket
    }

    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>> {
        let reply = aws.s3().get_bucket_website().bucket(bucket).send().await?;
        Ok(Some(Self {
            bucket: bucket.to_owned(),
            routing_rule: take(&reply.routing_rules),
            index_document: reply.index_document.map(|index| Index { suffix: index.suffix }),
            error_document: reply.error_document.map(|page| ErrorPage { key: page.key }),
            redirect_all_requests_to: reply
                .redirect_all_requests_to
                .map(|to| Elsewhere { protocol: take(&to.protocol), host_name: to.host_name }),
        }))
    }

    async fn put(&self, aws: &Aws) -> Result {
        let index = |index: &Index| sdk::IndexDocument::builder().suffix(&index.suffix).build();
        let error = |page: &ErrorPage| sdk::ErrorDocument::builder().key(&page.key).build();
        let elsewhere = |to: &Elsewhere| {
            sdk::RedirectAllRequestsTo::builder()
                .host_name(&to.host_name)
                .set_protocol(to.protocol.put())
                .build()
        };
        let website = sdk::WebsiteConfiguration::builder()
            .set_index_document(self.index_document.as_ref().map(index).transpose()?)
            .set_error_document(self.error_document.as_ref().map(error).transpose()?)
            .set_redirect_all_requests_to(
                self.redirect_all_requests_to.as_ref().map(elsewhere).transpose()?,
            )
            .set_routing_rules(self.routing_rule.put());
        aws.s3()
            .put_bucket_website()
            .bucket(&self.bucket)
            .website_configuration(website.build())
            .send()
            .await?;
        Ok(())
    }

    async fn remove(aws: &Aws, bucket: &str) -> Result {
        aws.s3().delete_bucket_website().bucket(bucket).send().await?;
        Ok(())
    }
}
