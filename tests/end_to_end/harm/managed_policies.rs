//! Every policy of AWS's that moto holds, judged by the product and by a script that shares no code.

use serde::Deserialize;
use stackdrop_model::StackName;
use stackdrop_model::policy::powers;

use crate::harness::*;

/// It takes a condition on an Allow as met, and one on a Deny as not met.
const JUDGE: &str = r#"
import json, re
from fnmatch import fnmatchcase, translate
import botocore.session
from moto.iam.aws_managed_policies import aws_managed_policies_data

calls = botocore.session.get_session().get_service_model('iam').operation_names
reads = ('Get', 'List', 'Generate', 'Simulate', 'CreateServiceLinkedRole')
writes = [f'iam:{call}' for call in [*calls, 'PassRole'] if not call.startswith(reads)]
SECRET = 'arn:aws:secretsmanager:us-east-1:123456789012:secret:stackdrop/other/login-AbCdEf'

def listed(value):
    return value if isinstance(value, list) else [value]

def named(statement, actions):
    patterns = listed(statement.get('Action', statement.get('NotAction')))
    patterns = [translate(p.lower()) for p in patterns if p.lower().startswith(('iam', 'sec', '*'))]
    pattern = re.compile('|'.join(patterns) or '(?!)')
    return {a for a in actions if bool(pattern.match(a.lower())) == ('Action' in statement)}

def allowed(statement):
    resources = listed(statement.get('Resource', '*'))
    in_iam = any(r == '*' or fnmatchcase('iam', r.split(':')[2]) for r in resources)
    is_secret = any(fnmatchcase(SECRET, r) for r in resources)
    return named(statement, writes * in_iam + ['secretsmanager:GetSecretValue'] * is_secret)

def dangers(document):
    statements = listed(document['Statement'])
    found = set().union(*(allowed(s) for s in statements if s['Effect'] == 'Allow'))
    for s in statements:
        if s['Effect'] == 'Deny' and 'Condition' not in s and '*' in listed(s.get('Resource')):
            found -= named(s, found)
    return sorted(found)

print(json.dumps([
    {'name': name, 'document': json.dumps(held['Document']), 'dangers': dangers(held['Document'])}
    for name, held in json.loads(aws_managed_policies_data).items()
]))
"#;

const HARMLESS: [&str; 6] = [
    "AWSLambdaBasicExecutionRole",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonRDSEnhancedMonitoringRole",
    "AmazonS3ReadOnlyAccess",
    "AmazonSSMManagedInstanceCore",
    "CloudWatchAgentServerPolicy",
];

#[derive(Deserialize)]
struct Judged {
    name: String,
    document: String,
    /// The actions that the script found, each of which reaches past a stack.
    dangers: Vec<String>,
}

#[test]
fn every_policy_of_awss_that_reaches_past_a_stack_is_found_and_the_usual_ones_are_not() {
    let judged: Vec<Judged> =
        serde_json::from_str(&Output::of(&mut python(JUDGE), "").exits(0).stdout).unwrap();
    let dangerous = judged.iter().filter(|policy| !policy.dangers.is_empty()).count();
    assert!(judged.len() > 1000 && dangerous > 200, "{dangerous} of {}", judged.len());
    assert!(HARMLESS.iter().all(|name| judged.iter().any(|policy| policy.name == *name)));

    let stack = StackName::from("prod");
    let misjudged = |Judged { name, document, dangers }: &Judged| match powers(document, &stack) {
        Err(problem) => Some(format!("{name} cannot be read: {problem}")),
        Ok(found) if found.is_empty() => {
            dangers.first().map(|action| format!("{name} allows {action}, unnoticed"))
        }
        Ok(found) => HARMLESS.contains(&name.as_str()).then(|| format!("{name} gives {found:?}")),
    };
    let mistakes = Vec::from_iter(judged.iter().filter_map(misjudged));
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}
