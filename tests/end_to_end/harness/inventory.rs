//! The name of everything in the account, read without any of the product's code.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::picture::LISTS;
use super::{Cloud, Json, Scene, block_on};

/// The service, its call, the list in its reply, and the id of an item.
const OTHER_LISTS: [(&str, &str, &str, &str); 9] = [
    ("iam", "ListRoles", "Roles", "Arn"),
    ("iam", "ListInstanceProfiles", "InstanceProfiles", "Arn"),
    ("iam", "ListPolicies", "Policies", "Arn"),
    ("kms", "ListAliases", "Aliases", "AliasArn"),
    ("kms", "ListKeys", "Keys", "KeyArn"),
    ("rds", "DescribeDBInstances", "DBInstances", "DBInstanceArn"),
    ("rds", "DescribeDBSubnetGroups", "DBSubnetGroups", "DBSubnetGroupArn"),
    ("resource-groups", "ListGroups", "GroupIdentifiers", "GroupArn"),
    ("ssm", "DescribeParameters", "Parameters", "Name"),
];

impl Cloud {
    pub fn inventory(&self, region: &str) -> BTreeSet<String> {
        let call = |service: &str, action: &str, params: Value| {
            self.gateway(
                "aws",
                json!({"service": service, "region": region, "action": action, "params": params}),
            )
        };
        let described =
            LISTS.map(|(service, list, id)| (service, format!("Describe{list}"), list, id));
        let listed =
            OTHER_LISTS.map(|(service, action, list, id)| (service, action.to_owned(), list, id));
        let mut names = BTreeSet::new();
        for (service, action, list, id) in described.into_iter().chain(listed) {
            let params =
                if action == "ListPolicies" { json!({"Scope": "Local"}) } else { json!({}) };
            let is_live = |thing: &&Value| match list {
                "Keys" => {
                    call("kms", "DescribeKey", json!({"KeyId": thing["KeyId"]}))["KeyMetadata"]["KeyState"]
                        != "PendingDeletion"
                }
                _ => thing["State"] != "deleted" && !thing[id].text().contains("alias/aws/"),
            };
            names.extend(
                call(service, &action, params)[list]
                    .items()
                    .iter()
                    .filter(is_live)
                    .map(|thing| thing[id].text().to_owned()),
            );
        }
        let reservations = call("ec2", "DescribeInstances", json!({}));
        let instances = reservations["Reservations"]
            .items()
            .iter()
            .flat_map(|reservation| reservation["Instances"].items());
        names.extend(
            instances
                .filter(|instance| instance["State"]["Name"] != "terminated")
                .map(|instance| instance["InstanceId"].text().to_owned()),
        );

        let config = self.config_in(region);
        let buckets = block_on(self.s3.list_buckets().send()).unwrap().buckets;
        names.extend(
            buckets.into_iter().flatten().map(|bucket| format!("bucket {}", bucket.name.unwrap())),
        );
        names.extend(
            block_on(aws_sdk_sqs::Client::new(&config).list_queues().send())
                .unwrap()
                .queue_urls
                .into_iter()
                .flatten(),
        );
        let tables = block_on(aws_sdk_dynamodb::Client::new(&config).list_tables().send())
            .unwrap()
            .table_names;
        names.extend(tables.into_iter().flatten().map(|table| format!("table {table}")));
        let secrets =
            block_on(aws_sdk_secretsmanager::Client::new(&self.config).list_secrets().send())
                .unwrap()
                .secret_list;
        names.extend(
            secrets.into_iter().flatten().map(|secret| format!("secret {}", secret.name.unwrap())),
        );
        names
    }

    /// S22: no item, message, event, log, or object that the functions wrote, holds a secret.
    #[track_caller]
    pub fn assert_kept_secret(&self, secret: &str) {
        let items = self.items();
        let mut texts = vec![
            format!("{items:?}"),
            json!(self.published()).to_string(),
            self.gateway("log", json!({})).to_string(),
        ];
        // Items that have since been overwritten, and messages, are in the calls that sent them.
        let calls = self.gateway("calls", json!({}));
        texts.extend(
            calls
                .items()
                .iter()
                .filter(|call| ["dynamodb", "sqs", "events"].contains(&call["service"].text()))
                .map(Value::to_string),
        );
        let keys = BTreeSet::from_iter(
            ["status/", "revisions/", "exports/"]
                .into_iter()
                .flat_map(|prefix| self.uploads().versions(prefix)),
        );
        texts.extend(keys.iter().filter_map(|key| self.uploads().get(key)));
        assert!(!items.is_empty() && !keys.is_empty());
        // In base64, its middle looks one of three ways.
        let encoded = (0..3).map(|skipped| {
            BASE64_STANDARD
                .encode(&secret.as_bytes()[skipped..][..(secret.len() - skipped) / 3 * 3])
        });
        for form in encoded.chain([secret.to_owned()]) {
            assert_eq!(
                texts
                    .iter()
                    .find(|text| text.contains(&form))
                    .map(|text| &text[text.find(&form).unwrap().saturating_sub(200)..][..200]),
                None
            );
        }
    }

    pub fn secret(&self, name: &str) -> Option<String> {
        self.secret_in(stackdrop_local::REGION, name)
    }

    pub fn secret_in(&self, region: &str, name: &str) -> Option<String> {
        let client = aws_sdk_secretsmanager::Client::new(&self.config_in(region));
        block_on(client.get_secret_value().secret_id(name).send()).ok()?.secret_string
    }
}

impl Scene<'_> {
    /// For a scene of manifests, whose names hold the stack's, as no other scene's do.
    #[track_caller]
    pub fn destroy_manifests(&self) {
        self.destroy();
        let mut left = self.cloud.inventory(self.region);
        left.retain(|name| name.contains(&self.stack));
        assert_eq!(left, BTreeSet::new());
    }
}
