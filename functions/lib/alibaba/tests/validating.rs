//! What `validate` says of templates, with no cloud.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use stackdrop_formats::local::Parsed;

const EXAMPLE: &str = include_str!("../../../../events/examples/ack-cluster.yaml");
const SETTINGS: &str = "---\napiVersion: stackdrop/v1\nkind: Settings\nspec: {region: cn-hangzhou, parameters: {Password: Canary-123}}\n";

fn errors(text: &str) -> String {
    let errors = Parsed::new(text.as_bytes()).errors(&stackdrop_alibaba::catalog(), false);
    errors.iter().map(|error| format!("{error}\n")).collect()
}

#[test]
fn the_example_is_valid_bare_and_with_values() {
    assert_eq!(errors(EXAMPLE) + &errors(&format!("{EXAMPLE}{SETTINGS}")), "");
}

#[test]
fn a_bare_template_has_every_type_that_we_lack_named() {
    let more = "Resources:\n  Logs: {Type: ALIYUN::SLS::Project}\n  App: {Type: ALIYUN::CS::ClusterApplication, Properties: {Project: !GetAtt Logs.Name}}";
    let found = errors(&EXAMPLE.replace("Resources:", more));
    assert_eq!(found.lines().count(), 2, "{found}");
    assert!(
        found.contains("not support ALIYUN::SLS::Project")
            && found.contains("not support ALIYUN::CS::ClusterApplication")
    );
}

#[test]
fn each_mistake_is_named_and_no_secret_is_repeated() {
    let cluster = |properties: &str| {
        ("      Tags:", format!("      {}\n      Tags:", properties.replace("; ", "\n      ")))
    };
    let edit = |old, new: &str| (old, new.to_owned());
    let workers = "WorkerInstanceTypes: [a]; KeyPair: k; WorkerInstanceChargeType: PrePaid";
    let bomb: String = (1..40)
        .map(|level| format!("  L{level}: {{Value: [!Ref L{0}, !Ref L{0}]}}\n", level - 1))
        .collect();
    let cases = [
        (
            edit("Password: Canary-123", "Pasword: Canary-123"),
            "no such parameter; did you mean `Password`?",
        ),
        (
            edit("{Password: Canary-123}", "{}"),
            "Parameters.Password: it has no value and no default",
        ),
        (edit("MinLength: 8", "AllowedPattern: '[a-z]+'"), "it does not match the pattern"),
        (edit("Default: 2", "Default: -1"), "Parameters.Nodes.Default: it must be at least 0"),
        (edit("region: cn-hangzhou, ", ""), "a template needs a region"),
        (
            edit("!Ref Group", "!Ref Grup"),
            "there is no parameter or resource Grup; did you mean `Group`?",
        ),
        (edit("Cluster.ClusterId", "Cluster.Id"), "no attribute Id"),
        (edit("!Select", "!Selct"), "did you mean `Fn::Select`?"),
        (edit("VpcName: !Ref ALIYUN::StackName", "VpcName: !Ref Group"), "form a cycle"),
        (
            edit("VpcName: !Ref ALIYUN::StackName", "VpcName: !Ref Password"),
            "a secret can be given only as LoginPassword",
        ),
        (
            edit("VpcName: !Ref ALIYUN::StackName", "VpcName: !Sub 'x${Password}'"),
            "a secret can be given only as LoginPassword",
        ),
        (
            edit("VpcName: !Ref ALIYUN::StackName", "VpcName: {$ref: [Group, id]}"),
            "cannot hold a list",
        ),
        (edit("Count: 2", "Count: 301"), "from 0 to 300"),
        (edit("Key: team", "Key: acs:team"), "neither may start with"),
        (edit("!Sub 192.168.", "!Sub 10.0."), "outside its VPC's"),
        (
            edit("Outputs:", "Conditions: {A: !Not [B], B: !Not [A]}\nOutputs:"),
            "cycle: Conditions.A -> Conditions.B -> Conditions.A",
        ),
        (
            edit(
                "Outputs:",
                &format!(
                    "Locals:\n  L0: {{Value: x}}\n{bomb}Outputs:\n  Bomb: {{Value: !Ref L39}}"
                ),
            ),
            "limit of 48 MiB",
        ),
        (cluster("ProxyMod: ipvs"), "does not support this property; did you mean `ProxyMode`?"),
        (cluster("ListsNodes: true"), "does not support this property"),
        (cluster("NumOfNodes: 301"), "NumOfNodes must be from 0 to 300"),
        (cluster("SnatEntry: perhaps"), "expected true or false"),
        (cluster("EncryptionProviderKey: k"), "needs `ClusterSpec: ack.pro.small`"),
        (cluster("Addons: [{Name: terway-eniip}]"), "needs PodVswitchIds"),
        (cluster("ServiceCidr: 192.168.9.0/24"), "overlaps its VPC"),
        (cluster("WorkerInstanceTypes: [a]"), "give one of LoginPassword and KeyPair"),
        (
            cluster(&format!("{workers}; WorkerPeriodUnit: Week; WorkerPeriod: 6")),
            "PrePaid nodes need a period",
        ),
    ];
    for ((old, new), message) in cases {
        let found = errors(&format!("{EXAMPLE}{SETTINGS}").replace(old, &new));
        assert!(found.contains(message) && !found.contains("Canary"), "{new}: {found}");
    }
}
