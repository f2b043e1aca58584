//! A local cloud with stackdrop installed, and plain clients for it.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

use aws_config::{Region, SdkConfig};
use aws_sdk_dynamodb::types::AttributeValue;
use aws_sdk_eventbridge::types::{PutEventsRequestEntry, Target};
use aws_sdk_s3::config::Credentials;
use aws_sdk_s3::error::ProvideErrorMetadata;
use serde::Deserialize;
use serde_json::{Value, json};
use stackdrop_local::{LocalCloud, REGION};
use tokio::runtime::Runtime;

pub const BUCKET: &str = "uploads";

const BOUNDARIES: &str = "AllowedBoundaries=arn:aws:iam::aws:policy/ReadOnlyAccess,arn:aws:iam::aws:policy/PowerUserAccess";

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// One entry of the gateway's log.
#[derive(Clone, Debug, Deserialize)]
pub struct Call {
    pub at: f64,
    pub service: String,
    pub action: String,
    pub mutates: bool,
    pub text: String,
    /// The function that made it, or nothing.
    #[allow(dead_code, reason = "the benchmark reads it")]
    pub caller: String,
    pub error: Option<String>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command, input: &str) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub struct Cloud {
    local: LocalCloud,
    pub config: SdkConfig,
    pub s3: aws_sdk_s3::Client,
    pub sqs: aws_sdk_sqs::Client,
    bus: aws_sdk_eventbridge::Client,
    /// The queue that the product's events are routed to, and those taken from it so far.
    published: Mutex<(String, Vec<Value>)>,
}

impl Cloud {
    /// No scheduled check comes to it, so a test sees only the calls that it caused.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cloud> = LazyLock::new(|| {
            Cloud::installed(&[
                "--parameter",
                "DriftSchedule=rate(12 hours)",
                "--parameter",
                BOUNDARIES,
            ])
        });
        &SHARED
    }

    pub fn empty() -> Self {
        let local = LocalCloud::start(0).unwrap();
        let keys = Credentials::new("test", "test", None, None, "test");
        let config = block_on(
            aws_config::from_env()
                .region(Region::new(REGION))
                .credentials_provider(keys)
                .endpoint_url(&local.endpoint)
                .load(),
        );
        Self {
            local,
            s3: aws_sdk_s3::Client::new(&config),
            sqs: aws_sdk_sqs::Client::new(&config),
            bus: aws_sdk_eventbridge::Client::new(&config),
            published: Mutex::default(),
            config,
        }
    }

    pub fn installed(options: &[&str]) -> Self {
        let cloud = Self::empty();
        cloud.run(&[&["install", "--bucket", BUCKET, "--yes"], options].concat()).exits(0);
        cloud.published.lock().unwrap().0 = block_on(cloud.route_events());
        cloud
    }

    /// As the docs tell users to.
    async fn route_events(&self) -> String {
        let queue = self
            .sqs
            .create_queue()
            .queue_name("published")
            .send()
            .await
            .unwrap()
            .queue_url
            .unwrap();
        let pattern = json!({"source": ["stackdrop"]}).to_string();
        self.bus
            .put_rule()
            .event_bus_name("stackdrop")
            .name("published")
            .event_pattern(pattern)
            .send()
            .await
            .unwrap();
        let target = Target::builder()
            .id("queue")
            .arn("arn:aws:sqs:us-east-1:123456789012:published")
            .build()
            .unwrap();
        self.bus
            .put_targets()
            .event_bus_name("stackdrop")
            .rule("published")
            .targets(target)
            .send()
            .await
            .unwrap();
        queue
    }

    pub fn published(&self) -> Vec<Value> {
        let (queue, events) = &mut *self.published.lock().unwrap();
        loop {
            let call = self
                .sqs
                .receive_message()
                .queue_url(&*queue)
                .max_number_of_messages(10)
                .visibility_timeout(7200);
            let Some(messages) =
                block_on(call.send()).unwrap().messages.filter(|messages| !messages.is_empty())
            else {
                return events.clone();
            };
            events.extend(
                messages
                    .iter()
                    .map(|message| serde_json::from_str::<Value>(message.body().unwrap()).unwrap()),
            );
        }
    }

    /// Waits for the event that refuses a request.
    #[track_caller]
    pub fn refusal(&self, request: &str) -> Value {
        super::eventually(|| {
            let mut events = self.published().into_iter();
            events
                .find(|event| event["detail"]["requestId"] == request)
                .ok_or_else(|| format!("no refusal of {request}"))
        })
    }

    /// Sends to the queue that the template has under this name.
    pub fn enqueue(&self, queue: &str, body: &str) {
        let listed = self.sqs.list_queues().queue_name_prefix(format!("stackdrop-{queue}"));
        let url = block_on(listed.send()).unwrap().queue_urls.unwrap().remove(0);
        block_on(self.sqs.send_message().queue_url(url).message_body(body).send()).unwrap();
    }

    /// Everything in the installation's table.
    pub fn items(&self) -> Vec<HashMap<String, AttributeValue>> {
        let scan = aws_sdk_dynamodb::Client::new(&self.config).scan().table_name("stackdrop");
        block_on(scan.into_paginator().items().send().try_collect()).unwrap()
    }

    pub fn endpoint(&self) -> &str {
        &self.local.endpoint
    }

    /// Points a command at this cloud, and at nothing else.
    pub fn point<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        self.local.point(command)
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_in(Path::new(env!("CARGO_MANIFEST_DIR")), arguments, "")
    }

    pub fn run_in(&self, folder: &Path, arguments: &[&str], input: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stackdrop"));
        Output::of(self.point(&mut command).current_dir(folder).args(arguments), input)
    }

    #[track_caller]
    pub fn gateway(&self, verb: &str, body: Value) -> Value {
        block_on(self.local.control(verb, &body)).unwrap()
    }

    /// Returns the new version.
    pub fn put(&self, key: &str, body: impl Into<Vec<u8>>) -> String {
        block_on(self.s3.put_object().bucket(BUCKET).key(key).body(body.into().into()).send())
            .unwrap()
            .version_id
            .unwrap()
    }

    pub fn config_in(&self, region: &str) -> SdkConfig {
        self.config.to_builder().region(Region::new(region.to_owned())).build()
    }

    pub fn bucket(&self, region: &str, name: &str) -> Bucket {
        Bucket { s3: aws_sdk_s3::Client::new(&self.config_in(region)), name: name.to_owned() }
    }

    pub fn uploads(&self) -> Bucket {
        Bucket { s3: self.s3.clone(), name: BUCKET.into() }
    }

    /// Sends one entry, in the form that `aws events put-events` takes.
    pub fn put_event(&self, entry: &Value) {
        let field = |name: &str| entry[name].as_str().map(str::to_owned);
        let entry = PutEventsRequestEntry::builder()
            .set_event_bus_name(field("EventBusName"))
            .set_source(field("Source"))
            .set_detail_type(field("DetailType"))
            .set_detail(field("Detail"))
            .set_resources(serde_json::from_value(entry["Resources"].clone()).ok());
        assert_eq!(
            block_on(self.bus.put_events().entries(entry.build()).send())
                .unwrap()
                .failed_entry_count(),
            0
        );
    }
}

pub struct Bucket {
    pub s3: aws_sdk_s3::Client,
    pub name: String,
}

impl Bucket {
    pub fn get(&self, key: &str) -> Option<String> {
        match block_on(self.s3.get_object().bucket(&self.name).key(key).send()) {
            Err(error) if error.code() == Some("NoSuchKey") => None,
            reply => Some(
                String::from_utf8(block_on(reply.unwrap().body.collect()).unwrap().to_vec())
                    .unwrap(),
            ),
        }
    }

    /// The key of every version of every object under a prefix.
    pub fn versions(&self, prefix: &str) -> Vec<String> {
        let listed =
            match block_on(self.s3.list_object_versions().bucket(&self.name).prefix(prefix).send())
            {
                Err(error) if error.code() == Some("NoSuchBucket") => return Vec::new(),
                reply => reply.unwrap(),
            };
        let keys = listed
            .versions()
            .iter()
            .map(|version| version.key())
            .chain(listed.delete_markers().iter().map(|marker| marker.key()));
        keys.flatten().map(str::to_owned).collect()
    }
}
