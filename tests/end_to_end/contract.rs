//! AWS's adapters keep the contract that the simulation's ports keep.

use async_trait::async_trait;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType,
};
use aws_sdk_sqs::types::QueueAttributeName;
use stackdrop_backend::{Bucket, Installation, Queues, Table};
use stackdrop_engine::ports::Message;
use stackdrop_simulation::contract::{self, Inbox, VISIBILITY};

use crate::harness::{BUCKET, Cloud, block_on};

#[test]
fn dynamodb_keeps_the_store_contract() {
    let config = &Cloud::shared().config;
    let mut create = aws_sdk_dynamodb::Client::new(config)
        .create_table()
        .table_name("contract")
        .billing_mode(BillingMode::PayPerRequest);
    for (name, role) in [("pk", KeyType::Hash), ("sk", KeyType::Range)] {
        create = create
            .attribute_definitions(
                AttributeDefinition::builder()
                    .attribute_name(name)
                    .attribute_type(ScalarAttributeType::S)
                    .build()
                    .unwrap(),
            )
            .key_schema(
                KeySchemaElement::builder().attribute_name(name).key_type(role).build().unwrap(),
            );
    }
    block_on(create.send()).unwrap();
    block_on(contract::store(&Table::new(config, "contract")));
}

#[test]
fn s3_keeps_the_bucket_contract() {
    block_on(contract::objects(&Bucket::new(&Cloud::shared().config, BUCKET)));
}

struct Receiver(aws_sdk_sqs::Client, String);

#[async_trait]
impl Inbox for Receiver {
    async fn take(&self, acknowledge: bool) -> Option<Message> {
        let message = self
            .0
            .receive_message()
            .queue_url(&self.1)
            .wait_time_seconds(1)
            .send()
            .await
            .unwrap()
            .messages?
            .pop()?;
        if acknowledge {
            self.0
                .delete_message()
                .queue_url(&self.1)
                .set_receipt_handle(message.receipt_handle)
                .send()
                .await
                .unwrap();
        }
        Some(serde_json::from_str(&message.body.unwrap()).unwrap())
    }
}

#[test]
fn sqs_keeps_the_queue_contract() {
    let cloud = Cloud::shared();
    let create = cloud
        .sqs
        .create_queue()
        .queue_name("contract")
        .attributes(QueueAttributeName::VisibilityTimeout, VISIBILITY.as_secs().to_string());
    let url = block_on(create.send()).unwrap().queue_url.unwrap();
    let queues = Queues::new(
        &cloud.config,
        &Installation::from_names(|name| (name != "Teams").then(|| url.clone())).unwrap(),
    );
    block_on(contract::queue(&queues, &Receiver(cloud.sqs.clone(), url)));
}
