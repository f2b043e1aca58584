//! The management service's reader, against an account that has whatever a file names.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use futures::executor::block_on;
use serde_json::{Value, json};
use stackdrop_engine::cloud::Fault;
use stackdrop_engine::reader::{
    Companion, Companions, Input, Neighbours, Offer, ReadError, Reader,
};
use stackdrop_formats::Formats;
use stackdrop_formats::lookup::{
    AlibabaLookup, Bucket, Found, Home, Image, KmsKey, Lookup, StoredSecret, Subnet,
};
use stackdrop_model::graph::{Pins, Source};
use stackdrop_model::settings::{Approval, DriftPolicy};
use stackdrop_model::{Blueprint, Graph, Settings, StackName};

const EXAMPLE: &str = include_str!("../../../../events/examples/management-service.yaml");

struct Account;

#[async_trait]
impl AlibabaLookup for Account {
    async fn zones(&self, _: &StackName, _: &str) -> Result<Vec<String>, Fault> {
        unreachable!("a service is all in AWS")
    }
    async fn kubernetes_versions(&self, _: &StackName, _: &str) -> Result<Vec<String>, Fault> {
        unreachable!("a service is all in AWS")
    }
    async fn account(&self, _: &StackName) -> Found<String> {
        unreachable!("a service is all in AWS")
    }
    async fn is_written(&self, _: &stackdrop_model::SecretRef, _: &str) -> bool {
        unreachable!("a service is all in AWS")
    }
}

#[async_trait]
impl Lookup for Account {
    fn home(&self) -> &Home {
        static HOME: LazyLock<Home> = LazyLock::new(|| Home {
            partition: "aws".into(),
            account: "123456789012".into(),
            region: "us-east-1".into(),
            bucket: "uploads".into(),
            ..Home::default()
        });
        &HOME
    }

    async fn zones(&self, region: &str) -> Found<Vec<String>> {
        Ok(Some("abc".chars().map(|letter| format!("{region}{letter}")).collect()))
    }

    async fn key(&self, _: &str, key: &str) -> Found<KmsKey> {
        Ok(Some(KmsKey { arn: format!("arn-of-{key}"), state: "Enabled".into(), symmetric: true }))
    }

    async fn subnet(&self, region: &str, _: &str) -> Found<Subnet> {
        Ok(Some(Subnet {
            vpc: "vpc-1".into(),
            zone: format!("{region}b"),
            vpc_blocks: vec!["172.20.0.0/16".into()],
        }))
    }

    async fn vpc_of_group(&self, _: &str, _: &str) -> Found<String> {
        Ok(Some("vpc-1".into()))
    }

    async fn parameter(&self, _: &str, name: &str) -> Found<String> {
        Ok(Some(if name.contains("arm64") { "ami-arm" } else { "ami-latest" }.into()))
    }

    async fn image(&self, _: &str, id: &str) -> Found<Image> {
        Ok(Some(Image {
            id: id.into(),
            root_device: "/dev/xvda".into(),
            architecture: "x86_64".into(),
        }))
    }

    async fn architectures(&self, _: &str, instance_type: &str) -> Found<Vec<String>> {
        Ok(Some(vec![if instance_type.contains("g.") { "arm64" } else { "x86_64" }.into()]))
    }

    async fn secret(&self, _: &str, _: &str) -> Found<()> {
        Ok(Some(()))
    }

    async fn own_secret(&self, _: &str, _: &str) -> Found<StoredSecret> {
        unreachable!("no new secret comes with these files")
    }

    async fn role(&self, _: &str) -> Found<()> {
        Ok(Some(()))
    }

    async fn policy(&self, _: &str, _: &str) -> Found<()> {
        Ok(Some(()))
    }

    async fn bucket(&self, _: &str, name: &str) -> Found<Bucket> {
        Ok((name == "theirs").then_some(Bucket::Anothers))
    }
}

#[async_trait]
impl Companions for Account {
    async fn fetch(&self, path: &str) -> stackdrop_engine::Result<Result<Companion, String>> {
        let text = if path == "bad.json" {
            r#"{"httpProxi": "x", "httpsProxy": "user:hunter2@proxy"}"#
        } else {
            r#"{"httpProxy": "http://proxy:3128"}"#
        };
        Ok(Ok(Companion { source: Source::default(), bytes: text.into() }))
    }
}

#[async_trait]
impl Neighbours for Account {
    async fn offers(&self, _: &StackName) -> stackdrop_engine::Result<Option<Vec<Offer>>> {
        Ok(None)
    }
}

fn read_pinned(bytes: &[u8], pins: &Pins) -> Result<Blueprint, String> {
    let input = Input {
        records: &Default::default(),
        new_secrets: None,
        stack: &"prod".into(),
        bytes,
        pins,
        source: &Source::default(),
        companions: &Account,
        neighbours: &Account,
    };
    block_on(
        Formats {
            catalog: Default::default(),
            lookup: Arc::new(Account),
            alibaba: Arc::new(Account),
            promised: Default::default(),
        }
        .read(input),
    )
    .map_err(|error| match error {
        ReadError::Invalid(errors) => errors.iter().map(|error| format!("{error}\n")).collect(),
        ReadError::Unavailable(why) => panic!("{why}"),
    })
}

#[track_caller]
fn graph(file: impl AsRef<[u8]>) -> Graph {
    read_pinned(file.as_ref(), &Pins::new()).unwrap().graph
}

#[track_caller]
fn errors(file: impl AsRef<[u8]>) -> String {
    read_pinned(file.as_ref(), &Pins::new()).map(|_| ()).unwrap_err()
}

#[track_caller]
fn edited(from: &str, to: &str) -> String {
    assert!(EXAMPLE.contains(from), "{from}");
    EXAMPLE.replacen(from, to, 1)
}

fn with_settings(spec: &str) -> String {
    format!("{EXAMPLE}---\napiVersion: stackdrop/v1\nkind: Settings\nspec: {spec}\n")
}

fn field<'a>(graph: &'a Graph, id: &str, name: &str) -> &'a Value {
    &graph.resources[&id.into()].fields[name]
}

#[test]
fn a_file_as_people_save_it_gives_the_same_graph() {
    let clean = graph(EXAMPLE);
    let indented: String = EXAMPLE.lines().map(|line| format!("    {line}\n")).collect();
    let utf16: Vec<u8> = "\u{feff}"
        .encode_utf16()
        .chain(EXAMPLE.encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(graph(utf16), clean);
    let bastion = "  bastionHost:\n    allowedSSHCIDRBlocks: [198.51.100.0/24]\n";
    let old_bastion = |value: &str| {
        edited(bastion, "").replace(
            "    vpcCIDRBlock",
            &format!("    bastionAllowedSSHCIDRBlocks: {value}\n    vpcCIDRBlock"),
        )
    };
    for variant in [
        format!("\u{feff}{EXAMPLE}"),
        EXAMPLE.replace('\n', "\r\n"),
        format!("# Licensed to all\n---\n{EXAMPLE}---\n# nothing\n---\n"),
        EXAMPLE.trim_end().into(),
        indented,
        edited(
            "kmsKeyARN: alias/stackdrop-example\n  databaseEncryption:\n    kmsKeyARN: alias/stackdrop-example",
            "<<: &key {kmsKeyARN: alias/stackdrop-example}\n  databaseEncryption: *key",
        ),
        edited("volumeType: gp3", "volumeType: GP3\n    iops: '3000'"),
        edited("adminIdentityARNs:\n        - ", "adminIdentityARNs: "),
        edited("[198.51.100.0/24]", "\n    - [198.51.100.0/24]\n    - 198.51.100.0/24"),
        old_bastion("198.51.100.0/24"),
        old_bastion("[198.51.100.0/24]"),
        format!("{EXAMPLE}  rootVolume:\n  terraform: {{invokeManually: No}}\n"),
        format!("{EXAMPLE}  terraform: {{invokeManually: false}}\n"),
    ] {
        assert_eq!(graph(&variant), clean, "{variant}");
    }
}

/// S23
#[test]
fn numbers_and_words_keep_their_text() {
    let graph = graph(edited(
        "Team: platform",
        "{Account: 012345670123, Version: 1.10, Managed: no, Date: 2012-10-17, Stage: PROD, Name: ''}",
    ));
    let expected = json!({"Account": "012345670123", "Version": "1.10", "Managed": "no", "Date": "2012-10-17", "Stage": "PROD", "Name": ""});
    assert_eq!(*field(&graph, "vpc", "tags"), expected);
}

#[test]
fn every_kind_of_placeholder_is_called_one() {
    for placeholder in [
        "$KEY",
        "${KEY}",
        "<your key>",
        "[KEY]",
        "[key]",
        "KMS_KEY_ARN",
        "",
        "~",
        "[null]",
        "arn:aws:kms:us-east-1:${ACCOUNT}:key/a",
    ] {
        let found = errors(edited(
            "kmsKeyARN: alias/stackdrop-example",
            &format!("kmsKeyARN: {placeholder}"),
        ));
        assert!(
            found.starts_with("14:") && found.contains("placeholder") && found.lines().count() == 1,
            "{placeholder}: {found}"
        );
        assert!(
            errors(edited("example-project", placeholder)).contains("placeholder"),
            "{placeholder}"
        );
    }
}

#[test]
fn every_error_comes_at_once() {
    let file = with_settings("{aproval: never, drift: fix, timeoutMinutes: 0, region: cn-hangzhou, management: {sshPublicKey: secret}}")
        .replace("  version: aws-1.14.1-gke.0\n", "")
        .replace("us-east-1c]", "us-east-1a, eu-west-1a]")
        .replace("10.0.2.0/24, 10.0.3.0/24", "10.0.0.0/23, 10.0.3.7/24, 10.9.0.0/24")
        .replace("volumeType: gp3", "iops: 5000\n    kmsKeyARN: arn:aws:kms:us-west-2:123456789012:key/a")
        .replace("[198.51.100.0/24]", "[]\n    subnetID: subnet-1")
        .replace("Team: platform", "aws:team: a\n    Team: a;b\n    team: c\n  proxy: bad.json\n  bootstrapS3Bucket: theirs\n  iam: {path: team}");
    insta::assert_snapshot!(errors(format!("{file}---\nkind: AWSCluster\n")));
}

#[test]
fn a_network_must_be_one_or_the_other() {
    let (start, end) =
        (EXAMPLE.find("  dedicatedVPC").unwrap(), EXAMPLE.find("  dataVolume").unwrap());
    let with_network = |network: &str| format!("{}{network}{}", &EXAMPLE[..start], &EXAMPLE[end..]);
    assert_eq!(errors(with_network("")), "7:1: spec: give either dedicatedVPC or existingVPC\n");
    assert!(
        errors(format!("{EXAMPLE}  existingVPC: {{subnetID: subnet-1}}\n")).contains("not both")
    );
    assert!(
        errors(with_network("  existingVPC: {subnetID: subnet-1}\n"))
            .contains("spec.bastionHost.subnetID: this field is required")
    );
    assert_eq!(errors(edited("dedicatedVPC", "dedicatedVpc")).lines().count(), 1);
}

#[test]
fn the_image_and_the_hosts_zone_are_chosen_once() {
    let mut pins = read_pinned(EXAMPLE.as_bytes(), &Pins::new()).unwrap().pins;
    pins.values_mut().for_each(|pin| {
        *pin = pin.replace("ami-latest", "ami-earlier").replace("us-east-1a", "us-east-1c")
    });
    let graph = read_pinned(EXAMPLE.as_bytes(), &pins).unwrap().graph;
    let chosen =
        [("host-template", "imageId"), ("bastion", "ami"), ("data-volume", "availabilityZone")]
            .map(|(id, name)| field(&graph, id, name));
    assert_eq!(chosen, ["ami-earlier", "ami-earlier", "us-east-1c"]);
}

#[test]
fn the_hosts_image_follows_its_settings() {
    let arm = graph(with_settings("{management: {instanceType: t4g.large}}"));
    assert_eq!(
        [field(&arm, "host-template", "imageId"), field(&arm, "bastion", "ami")],
        ["ami-arm", "ami-latest"]
    );
    let own = graph(with_settings("{management: {image: ami-123}}"));
    assert_eq!(
        [
            field(&own, "host-template", "imageId"),
            &field(&own, "host-template", "blockDeviceMappings")[0]["deviceName"]
        ],
        ["ami-123", "/dev/xvda"]
    );
    assert!(
        errors(with_settings("{management: {image: ami-123, instanceType: t4g.large}}"))
            .contains("the instance type cannot run")
    );
}

#[test]
fn every_setting_is_read() {
    let spec = "{approval: always, drift: off, ignoreTags: backup-*, rollbackOnFailure: no, timeoutMinutes: 5, moved: {a: b},
        rollbackOnAlarms: {alarms: [API_5XX], watchMinutes: 7}}";
    let expected = Settings {
        approval: Approval::Always,
        drift: DriftPolicy::Off,
        ignore_tags: vec!["backup-*".into()],
        rollback_on_failure: false,
        alarms: vec!["API_5XX".into()],
        watch_minutes: 7,
        timeout_minutes: 5,
        moved: [("a".into(), "b".into())].into(),
    };
    let settings = |file: &str| read_pinned(file.as_bytes(), &Pins::new()).unwrap().settings;
    assert_eq!(
        [EXAMPLE, &with_settings(""), &with_settings(spec)].map(settings),
        [None, Some(Settings::default()), Some(expected)]
    );
}

#[test]
fn a_stack_names_only_its_own_secrets() {
    let with_key = |name: &str| {
        edited(
            "projectID: example-project",
            &format!(
                "projectID: p\n    serviceAccountKeys: {{node: '{{{{resolve:secretsmanager:{name}}}}}'}}"
            ),
        )
    };
    assert_eq!(graph(with_key("node")), graph(with_key("stackdrop/prod/node")));
    assert!(errors(with_key("stackdrop/prod=2Fother/node")).contains("only its own secrets"));
}

#[test]
fn what_cannot_be_parsed_is_refused_with_its_cause() {
    let bomb = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
    });
    for (file, limit) in [
        ("#".repeat(8 * 1024 * 1024 + 1).into_bytes(), "8 MiB"),
        (
            "[".repeat(65).into_bytes().into_iter().chain("]".repeat(65).bytes()).collect(),
            "limit of 64",
        ),
        ("[".repeat(100_000).into_bytes(), "limit of 64"),
        (bomb.into_bytes(), "limit of 1000000 values"),
        (b"a: 1\nb: caf\xe9\n".to_vec(), "2:7: this is not UTF-8"),
        ("a:\u{a0}1\nb: 2\n".into(), "Line 1 has a no-break space"),
    ] {
        let found = errors(file);
        assert!(found.contains(limit), "{found}");
    }
}
