//! The readers at their limits, and with passwords and names that are easy to miss. They need no cloud.

use serde_json::{Value, json};
use stackdrop_formats::local::{Extracted, Parsed};

const CLUSTER: &str = include_str!("../../events/examples/ack-cluster.yaml");
const SERVICE: &str = include_str!("../../events/examples/management-service.yaml");
const TOO_MANY: &str = "a stack may hold at most 5000 resources";

fn errors(file: &str) -> Vec<String> {
    let found = Parsed::new(file.as_bytes()).errors(&stackdrop_backend::catalog(), false);
    found.into_iter().map(|error| error.message).collect()
}

fn count(errors: &[String], text: &str) -> usize {
    errors.iter().filter(|error| error.contains(text)).count()
}

/// A template with these outputs' values.
fn template(values: impl IntoIterator<Item = Value>) -> String {
    let mut template = json!({
        "ROSTemplateFormatVersion": "2015-09-01",
        "Resources": {"Network": {"Type": "ALIYUN::ECS::VPC", "Properties": {"CidrBlock": "10.0.0.0/8"}}},
    });
    for (index, value) in values.into_iter().enumerate() {
        template["Outputs"][format!("O{index}")]["Value"] = value;
    }
    template.to_string()
}

fn manifest(kind: &str, name: &str, mut fields: Value) -> String {
    fields["region"] = json!("us-east-1");
    let manifest = json!({
        "apiVersion": "ec2.aws.upbound.io/v1beta1", "kind": kind,
        "metadata": {"name": name}, "spec": {"forProvider": fields},
    });
    format!("---\n{manifest}\n")
}

fn rule(group: &str, peers: usize) -> String {
    let blocks = Vec::from_iter((0..peers).map(|n| format!("10.{}.{}.0/24", n / 256, n % 256)));
    let fields = json!({
        "type": "ingress", "securityGroupId": group, "protocol": "tcp",
        "fromPort": 443, "toPort": 443, "cidrBlocks": blocks,
    });
    manifest("SecurityGroupRule", "rule", fields)
}

#[test]
fn the_scripts_of_a_template_share_one_limit() {
    let script = |lists: usize| {
        let script = format!("{} | empty", vec![".[]"; lists].join(" - "));
        json!({"Fn::Jq": ["All", script, vec![1; 10]]})
    };
    assert_eq!(count(&errors(&template([script(20)])), "limit on one call's work"), 1);
    assert_eq!(errors(&template([script(3)])), [""; 0]);
    let found = errors(&template(vec![script(3); 1000]));
    assert_eq!((found.len(), count(&found, "limit of 48 MiB")), (1, 1), "{found:?}");
}

#[test]
fn the_patterns_of_a_template_share_one_limit() {
    let check = json!({"Fn::MatchPattern": ["[a-z]+", "text"]});
    assert_eq!(count(&errors(&template(vec![check; 2050])), "patterns cost too much"), 2);
}

#[test]
fn only_the_first_bad_names_get_a_hint() {
    let found = errors(&template((0..30).map(|n| json!({"Ref": format!("Network{n}")}))));
    assert_eq!((found.len(), count(&found, "did you mean `Network`?")), (30, 20));
}

#[test]
fn a_password_stays_out_of_the_upload_however_it_is_passed() {
    let catalog = stackdrop_backend::catalog();
    let given = [("Password", "Passed-canary7"), ("Stage", "prod")]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let sections = "Locals:\n  Outer: {Value: !Ref Inner}\n  Inner: {Value: !Sub '${Password}'}\nParameters:\n  Stage: {Type: String}";
    for passed in [
        "!Sub '${Password}'",
        "!Sub ['${Stage}', {Stage: !Ref Password}]",
        "!If [!Equals [!Ref Stage, prod], !Ref Outer, Other-0ne]",
    ] {
        let file = CLUSTER
            .replace("    NoEcho: true\n", "")
            .replace("!Ref Password", passed)
            .replace("Parameters:", sections);
        let mut upload = Extracted::without_secrets(file.into_bytes(), &catalog);
        upload.give_values(Some("cn-hangzhou"), &given, &catalog);
        assert!(upload.errors.is_empty(), "{passed}: {:?}", upload.errors);
        assert_eq!(Vec::from_iter(upload.values.keys()), ["parameters/Password"], "{passed}");
        assert!(!String::from_utf8_lossy(&upload.bytes).contains("Passed-canary7"), "{passed}");
    }
}

#[test]
fn a_written_password_is_refused_wherever_it_would_be_shown() {
    let file = CLUSTER
        .replace("!Ref Password", "Written-canary7")
        .replace("Value: platform", "Value: Written-canary7")
        + "  Login:\n    Value: root:Written-canary7\n";
    let found = errors(&file);
    assert_eq!(count(&found, "holds the text of a LoginPassword"), 2, "{found:?}");
    assert_eq!(count(&found, "canary7"), 0);
}

#[test]
fn too_many_manifests_are_refused_unread() {
    let nameless = "---\napiVersion: ec2.aws.upbound.io/v1beta1\nkind: VPC\n";
    assert_eq!(errors(&nameless.repeat(5001)), [TOO_MANY]);
}

#[test]
fn each_part_of_a_manifest_counts_as_a_resource() {
    assert_eq!(errors(&rule("sg-0123456789abcdef0", 5000)), [""; 0]);
    assert_eq!(errors(&rule("sg-0123456789abcdef0", 5001)), [TOO_MANY]);
}

#[test]
fn a_name_that_two_resources_have_is_ambiguous() {
    let group = |name: &str| {
        manifest("SecurityGroup", name, json!({"name": "web", "vpcId": format!("vpc-{name}")}))
    };
    assert_eq!(errors(&[group("a"), rule("web", 1)].concat()), [""; 0]);
    let found = errors(&[group("a"), group("b"), rule("web", 1)].concat());
    let both = "securitygroup.ec2/a and securitygroup.ec2/b are both called web";
    assert_eq!(count(&found, both), 1, "{found:?}");
}

#[test]
fn an_overlap_names_the_first_subnet_that_it_is_with() {
    let found = errors(&SERVICE.replace(
        "[10.0.101.0/24, 10.0.102.0/24, 10.0.103.0/24]",
        "[10.0.2.0/23, 10.0.3.128/25, 10.0.4.0/24]",
    ));
    assert_eq!(count(&found, " overlaps "), 2, "{found:?}");
    assert_eq!(count(&found, "10.0.2.0/23 overlaps 10.0.2.0/24"), 1);
    assert_eq!(count(&found, "10.0.3.128/25 overlaps 10.0.3.0/24"), 1);
}

#[test]
fn a_password_inside_a_json_parameter_is_not_uploaded() {
    let catalog = stackdrop_backend::catalog();
    let file = CLUSTER.replacen("Parameters:\n", "Parameters:\n  Pools: {Type: Json}\n", 1);
    let refusals = |password: &str| {
        let pools = json!([{"ScalingGroup": {"LoginPassword": password}}]).to_string();
        let given = [("Password".into(), "Canary-123".into()), ("Pools".into(), pools)];
        let mut upload = Extracted::without_secrets(file.clone().into_bytes(), &catalog);
        upload.give_values(Some("cn-hangzhou"), &given, &catalog);
        Vec::from_iter(upload.errors.into_iter().map(|error| error.message))
    };
    assert_eq!(count(&refusals("Canary-456"), "--parameter Pools holds a LoginPassword"), 1);
    assert_eq!(refusals("{{resolve:secretsmanager:pool}}"), [""; 0]);
}
