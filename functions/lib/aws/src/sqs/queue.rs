//! `sqs/Queue`

use std::collections::HashMap;

use aws_sdk_sqs::types::QueueAttributeName as Name;
use stackdrop_model::record::UNIQUE_ID;

use crate::attributes::Attributes;
use crate::kind::*;
use crate::policy::Policy;

const ATTRIBUTES: Attributes = Attributes {
    usual: &[
        ("/contentBasedDeduplication", "ContentBasedDeduplication", "false"),
        ("/deduplicationScope", "DeduplicationScope", r#""queue""#),
        ("/delaySeconds", "DelaySeconds", "0"),
        ("/fifoThroughputLimit", "FifoThroughputLimit", r#""perQueue""#),
        ("/kmsDataKeyReusePeriodSeconds", "KmsDataKeyReusePeriodSeconds", "300"),
        ("/kmsMasterKeyId", "KmsMasterKeyId", r#""""#),
        ("/maxMessageSize", "MaximumMessageSize", "1048576"),
        ("/messageRetentionSeconds", "MessageRetentionPeriod", "345600"),
        ("/policy", "Policy", r#""""#),
        ("/receiveWaitTimeSeconds", "ReceiveMessageWaitTimeSeconds", "0"),
        ("/redriveAllowPolicy", "RedriveAllowPolicy", r#""""#),
        ("/redrivePolicy", "RedrivePolicy", r#""""#),
        ("/visibilityTimeoutSeconds", "VisibilityTimeout", "30"),
    ],
    chosen: &[("/sqsManagedSseEnabled", "SqsManagedSseEnabled", "true")],
};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Queue {
    name: Option<String>,
    fifo_queue: bool,
    content_based_deduplication: Option<bool>,
    deduplication_scope: Option<String>,
    delay_seconds: Option<i32>,
    fifo_throughput_limit: Option<String>,
    kms_data_key_reuse_period_seconds: Option<i32>,
    kms_master_key_id: Option<String>,
    max_message_size: Option<i32>,
    message_retention_seconds: Option<i32>,
    policy: Option<Policy>,
    receive_wait_time_seconds: Option<i32>,
    redrive_allow_policy: Option<Policy>,
    redrive_policy: Option<Policy>,
    sqs_managed_sse_enabled: Option<bool>,
    visibility_timeout_seconds: Option<i32>,
}

fn by_name(attributes: Vec<(&str, String)>) -> HashMap<Name, String> {
    attributes.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

async fn read_one(aws: &Aws, subject: &Subject<Queue>) -> Result<Option<Live<Queue>>> {
    let url = match &subject.physical_id {
        Some(url) => Some(url.clone()),
        None => aws
            .sqs()
            .get_queue_url()
            .set_queue_name(subject.spec.name.clone())
            .send()
            .await
            .or_absent()?
            .and_then(|reply| reply.queue_url),
    };
    let Some(url) = url else { return Ok(None) };
    let (attributes, tags) = futures::join!(
        aws.sqs().get_queue_attributes().queue_url(&url).attribute_names(Name::All).send(),
        aws.sqs().list_queue_tags().queue_url(&url).send()
    );
    let Some((reply, tags)) = attributes.or_absent()?.zip(tags.or_absent()?) else {
        return Ok(None);
    };
    let attribute = |name: &str| reply.attributes()?.get(&name.into()).map(String::as_str);
    let mut spec = Queue {
        name: nonempty(url.rsplit('/').next()),
        fifo_queue: attribute("FifoQueue") == Some("true"),
        ..Queue::default()
    };
    ATTRIBUTES.fill(&mut spec, attribute);
    Ok(Some(
        Live::new(Some(&url), spec, take(&tags.tags))
            .output("url", Some(&url))
            .output("arn", attribute("QueueArn"))
            .output(UNIQUE_ID, attribute("CreatedTimestamp")),
    ))
}

#[async_trait]
impl Kind<Aws> for Queue {
    const SCHEMA: Schema = Schema {
        data: Data::Store,
        safeguards: &[
            Safeguard::new("messageRetentionSeconds", Safer::Higher(Some(345_600)), Stake::Data),
            Safeguard::new("kmsMasterKeyId", Safer::Set, Stake::Protection)
                .with(&["sqsManagedSseEnabled"]),
            Safeguard::new("sqsManagedSseEnabled", Safer::Unless("false"), Stake::Protection),
        ],
        access: &[Access::Admits {
            field: "policy",
            control: "sqs:SetQueueAttributes",
            must_allow: false,
        }],
        address: Some("sqs:{region}:{account}:{name}"),
        replaces: &["name", "fifoQueue"],
        computed: &["name", "sqsManagedSseEnabled"],
        unique: &["name"],
        manifest: Some(Manifest {
            connection: &["url"],
            ..Manifest::new(1, Naming::AssignedAndNamed("name")).referring(&[(
                "kmsMasterKeyId",
                "kms/Key",
                "id",
            )])
        }),
        terraform: Some("aws_sqs_queue"),
        ..Schema::new("sqs/Queue", Identity::Name)
    };

    fn tidy(&mut self) {
        ATTRIBUTES.tidy(self);
        self.sqs_managed_sse_enabled.take_if(|on| !*on && self.kms_master_key_id.is_some());
    }

    fn check(&self) -> Result<(), String> {
        let agrees =
            self.name.as_ref().is_none_or(|name| name.ends_with(".fifo") == self.fifo_queue);
        require(
            agrees,
            "a name that ends in .fifo and `fifoQueue: true` go together; give both or neither",
        )
    }

    fn natural_key(&self) -> Option<String> {
        self.name.clone()
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| read_one(aws, subject)).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let mut attributes = by_name(ATTRIBUTES.declared(spec));
        attributes.extend(spec.fifo_queue.then(|| (Name::FifoQueue, "true".to_owned())));
        let call = aws.sqs().create_queue().set_queue_name(spec.name.clone());
        created(
            call.set_attributes(Some(attributes)).set_tags(tags.put()).send().await?.queue_url(),
        )
    }

    async fn update(aws: &Aws, url: &str, spec: &Self, update: &Update<Self>) -> Result {
        let attributes = by_name(ATTRIBUTES.changed(spec, |path| update.touches(&[path])));
        if !attributes.is_empty() {
            aws.sqs()
                .set_queue_attributes()
                .queue_url(url)
                .set_attributes(Some(attributes))
                .send()
                .await?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, url: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            aws.sqs()
                .untag_queue()
                .queue_url(url)
                .set_tag_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.sqs().tag_queue().queue_url(url).set_tags(retag.set.put()).send().await?;
        }
        Ok(())
    }

    async fn contents(aws: &Aws, subject: &Subject<Self>) -> Result<Option<String>> {
        let counts = [
            Name::ApproximateNumberOfMessages,
            Name::ApproximateNumberOfMessagesNotVisible,
            Name::ApproximateNumberOfMessagesDelayed,
        ];
        let call = aws.sqs().get_queue_attributes().queue_url(id_of(subject));
        let reply = call.set_attribute_names(Some(counts.to_vec())).send().await?;
        let mut found = counts.iter().filter_map(|name| reply.attributes()?.get(name));
        Ok(found.any(|count| count != "0").then(|| "it is not empty".into()))
    }

    async fn delete(aws: &Aws, url: &str, _: &Self) -> Result {
        aws.sqs().delete_queue().queue_url(url).send().await?;
        Ok(())
    }
}
