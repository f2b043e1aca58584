//! `s3/BucketACL`

use std::collections::BTreeSet;

use aws_sdk_s3::types::{self as sdk, BucketCannedAcl};
use serde_json::Value;
use stackdrop_model::value::all_at;
use stackdrop_model::{Fields, diff};

use super::setting::{Setting, schema};
use crate::kind::*;

/// Each canned ACL, and what it grants to groups.
const CANNED: [(&str, &[(&str, &str)]); 5] = [
    ("private", &[]),
    ("public-read", &[("AllUsers", "READ")]),
    ("public-read-write", &[("AllUsers", "READ"), ("AllUsers", "WRITE")]),
    ("authenticated-read", &[("AuthenticatedUsers", "READ")]),
    ("log-delivery-write", &[("LogDelivery", "READ_ACP"), ("LogDelivery", "WRITE")]),
];

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Acl {
    bucket: String,
    acl: Option<String>,
    access_control_policy: Option<Grants>,
}

blocks! {
    Grants to [] from [] {
        grant: BTreeSet<Grant>,
        owner: Owner,
    }

    Grant to [] from [] {
        grantee: Grantee,
        permission: String,
    }

    Grantee to [] from [] {
        id: Option<String>,
        r#type: String,
        uri: Option<String>,
    }

    Owner to [] from [] {
        display_name: Option<String>,
        id: String,
    }
}

impl Grants {
    /// The canned ACL that gives just these.
    fn canned(&self) -> Option<&'static str> {
        let others =
            self.grant.iter().filter(|grant| grant.grantee.id.as_ref() != Some(&self.owner.id));
        let groups: Vec<_> = others
            .map(|grant| {
                (
                    grant
                        .grantee
                        .uri
                        .as_deref()
                        .and_then(|uri| uri.rsplit('/').next())
                        .unwrap_or_default(),
                    grant.permission.as_str(),
                )
            })
            .collect();
        CANNED.iter().find(|(_, grants)| *grants == groups).map(|(name, _)| *name)
    }

    fn to_sdk(&self) -> Result<sdk::AccessControlPolicy> {
        let mut policy = sdk::AccessControlPolicy::builder()
            .owner(sdk::Owner::builder().id(&self.owner.id).build());
        for Grant { grantee, permission } in self.grant.clone() {
            let grantee = sdk::Grantee::builder()
                .r#type(Put::put(&grantee.r#type))
                .set_id(grantee.id)
                .set_uri(grantee.uri);
            policy = policy.grants(
                sdk::Grant::builder()
                    .grantee(grantee.build()?)
                    .permission(Put::put(&permission))
                    .build(),
            );
        }
        Ok(policy.build())
    }
}

fn exposure(fields: &Fields) -> Option<&'static str> {
    let owner = diff::get(fields, "accessControlPolicy.owner.id");
    let is_outsider = |grantee: &&Value| match grantee["uri"].as_str() {
        Some(group) => !group.ends_with("/LogDelivery"),
        None => grantee["id"] != *owner,
    };
    let canned = diff::get(fields, "acl").as_str().unwrap_or_default();
    let is_open = canned.starts_with("public-")
        || canned == "authenticated-read"
        || all_at(fields, "accessControlPolicy.grant.grantee").iter().any(is_outsider);
    is_open.then_some("opens its bucket to others")
}

#[async_trait]
impl Setting for Acl {
    const SCHEMA: Schema = Schema {
        access: &[Access::Exposes(exposure)],
        ..schema("s3/BucketACL", "aws_s3_bucket_acl", 2, true)
    };

    fn bucket(&self) -> &str {
        &self.bucket
    }

    /// Grants that a canned ACL would give are that ACL.
    fn tidy(&mut self) {
        self.acl = self.acl.take().or(self
            .access_control_policy
            .as_ref()
            .map_or(Some("private"), Grants::canned)
            .map(str::to_owned));
        self.access_control_policy.take_if(|_| self.acl.is_some());
        self.access_control_policy.iter_mut().for_each(|grants| grants.owner.display_name = None);
    }

    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>> {
        let reply = aws.s3().get_bucket_acl().bucket(bucket).send().await?;
        let grant = reply.grants().iter().filter_map(|grant| {
            let live = grant.grantee()?;
            let grantee = Grantee {
                id: take(&live.id),
                r#type: live.r#type.to_string(),
                uri: take(&live.uri),
            };
            Some(Grant { grantee, permission: word(grant.permission())? })
        });
        let owner =
            Owner { id: owned(reply.owner().and_then(|owner| owner.id())), display_name: None };
        Ok(Some(Self {
            bucket: bucket.to_owned(),
            acl: None,
            access_control_policy: Some(Grants { grant: grant.collect(), owner }),
        }))
    }

    async fn put(&self, aws: &Aws) -> Result {
        let grants = self.access_control_policy.as_ref().map(Grants::to_sdk).transpose()?;
        aws.s3()
            .put_bucket_acl()
            .bucket(&self.bucket)
            .set_acl(self.acl.put())
            .set_access_control_policy(grants)
            .send()
            .await?;
        Ok(())
    }

    async fn remove(aws: &Aws, bucket: &str) -> Result {
        let call = aws.s3().put_bucket_acl().bucket(bucket).acl(BucketCannedAcl::Private);
        // With ACLs turned off, the bucket is private already.
        tolerate(call.send().await.map_err(AwsError::from), "AccessControlListNotSupported")
    }
}
