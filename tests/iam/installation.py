"""The template after SAM's transform, with names filled in, and what IAM decides under it."""

import copy
import os
import re
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from ministack.core.iam_evaluator import EvalContext, evaluate, parse_policy_document
from samtranslator.translator.transform import transform

ACCOUNT = "123456789012"
IAM = f"arn:aws:iam::{ACCOUNT}"
EVERYTHING = {"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
NO_VALUE = object()

# For each type: the property that names it, and its ARN.
NAMING = {
    "AWS::DynamoDB::Table": ("TableName", "dynamodb:{place}:table/{name}"),
    "AWS::Events::EventBus": ("Name", "events:{place}:event-bus/{name}"),
    "AWS::Events::Rule": ("Name", "events:{place}:rule/{name}"),
    "AWS::IAM::ManagedPolicy": ("ManagedPolicyName", "iam::{account}:policy/{name}"),
    "AWS::IAM::Role": ("RoleName", "iam::{account}:role/{name}"),
    "AWS::Lambda::Function": ("FunctionName", "lambda:{place}:function:{name}"),
    "AWS::Logs::LogGroup": ("LogGroupName", "logs:{place}:log-group:{name}:*"),
    "AWS::S3::Bucket": ("BucketName", "s3:::{name}"),
    "AWS::SQS::Queue": ("QueueName", "sqs:{place}:{name}"),
}

Document = dict[str, Any]


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@dataclass
class Principal:
    """A role, or a service if `arn` is a service's name. `keys` go with each of its requests."""

    arn: str
    policies: list[Document] = field(default_factory=list)
    boundary: Document | None = None
    keys: dict[str, str] = field(default_factory=dict)


class Installation:
    def __init__(self, facts: Document, region: str, **parameters: str) -> None:
        os.environ["AWS_DEFAULT_REGION"] = region
        no_names = SimpleNamespace(load=dict)
        self.template = transform(copy.deepcopy(facts["template"]), {}, no_names)
        self.managed = facts["managed"]
        self.region = region
        declared = self.template["Parameters"].items()
        self.values = {name: parameter.get("Default", "code") for name, parameter in declared}
        self.values |= {"AWS::AccountId": ACCOUNT, "AWS::Partition": "aws", "AWS::Region": region}
        self.values |= {"AWS::NoValue": NO_VALUE, **parameters}

    def of_type(self, kind: str) -> list[str]:
        return [key for key, found in self.template["Resources"].items() if found["Type"] == kind]

    def get(self, resource: str, name: str, default: Any = None) -> Any:
        properties = self.template["Resources"][resource]["Properties"]
        value = self.resolve(properties.get(name, NO_VALUE))
        return default if value is NO_VALUE else value

    def name(self, resource: str) -> str:
        naming, _ = NAMING[self.template["Resources"][resource]["Type"]]
        suffix = self.region.replace("-", "").upper()
        return str(self.get(resource, naming, f"stackdrop-{resource}-{suffix}"))

    def arn(self, resource: str) -> str:
        _, shape = NAMING[self.template["Resources"][resource]["Type"]]
        name = self.name(resource)
        if bus := self.get(resource, "EventBusName"):
            name = f"{bus}/{name}"
        place = f"{self.region}:{ACCOUNT}"
        return "arn:aws:" + shape.format(place=place, account=ACCOUNT, name=name)

    def reference(self, name: str) -> Any:
        if name in self.values:
            return self.values[name]
        if name.endswith(".Arn") or name in self.of_type("AWS::IAM::ManagedPolicy"):
            return self.arn(name.removesuffix(".Arn"))
        return self.name(name)

    def resolve(self, value: Any) -> Any:
        match value:
            case {"Ref": name}:
                return self.reference(name)
            case {"Fn::GetAtt": path}:
                return self.reference(".".join(listed(path)))
            case {"Fn::Sub": text}:
                return re.sub(r"\$\{(.+?)\}", lambda found: self.reference(found[1]), text)
            case {"Fn::Split": [separator, text]}:
                return self.resolve(text).split(separator)
            case {"Fn::If": [condition, then, otherwise]}:
                holds = self.resolve(self.template["Conditions"][condition])
                return self.resolve(then if holds else otherwise)
            case {"Fn::Not": [condition]}:
                return not self.resolve(condition)
            case {"Fn::Equals": [left, right]}:
                return self.resolve(left) == self.resolve(right)
            case dict():
                assert not any(key.startswith("Fn::") for key in value), value
                return {key: self.resolve(item) for key, item in value.items()}
            case list():
                return [item for item in map(self.resolve, value) if item is not NO_VALUE]
        return value

    def document(self, policy: str) -> Document:
        return dict(self.get(policy, "PolicyDocument"))

    def function(self, name: str) -> Principal:
        role = f"{name}FunctionRole"
        own = {self.arn(key): self.document(key) for key in self.of_type("AWS::IAM::ManagedPolicy")}
        attached = [
            own.get(arn) or self.managed[arn.rpartition("/")[2]]
            for arn in self.get(role, "ManagedPolicyArns")
        ]
        inline = [policy["PolicyDocument"] for policy in self.get(role, "Policies", [])]
        return Principal(self.arn(role), attached + inline)

    def person(self, policy: str) -> Principal:
        return Principal(f"{IAM}:role/person", [self.document(policy)])

    def stacks_role(self) -> Principal:
        """A role that a stack made, and gave every permission."""
        tag = {"aws:PrincipalTag/stackdrop:stack": "shop"}
        return Principal(f"{IAM}:role/app", [EVERYTHING], self.document("BoundaryPolicy"), tag)

    def resource_policies(self) -> dict[str, Document]:
        """By the ARN of the bucket or queue that each is on."""
        found = {self.arn("Bucket"): self.document("BucketPolicy")}
        for policy in self.of_type("AWS::SQS::QueuePolicy"):
            for queue in self.get(policy, "Queues"):
                found[f"arn:aws:sqs:{self.region}:{ACCOUNT}:{queue}"] = self.document(policy)
        return found


class Account:
    def __init__(self, *installations: Installation) -> None:
        self.resource_policies: dict[str, Document] = {}
        for installation in installations:
            self.resource_policies |= installation.resource_policies()

    def allows(
        self, who: Principal, action: str, resource: str, keys: dict[str, str] | None = None
    ) -> bool:
        given = {key.lower(): value for key, value in (who.keys | (keys or {})).items()}
        request = EvalContext(who.arn, "AssumedRole", ACCOUNT, action, resource, "")
        request.service_context = given
        request.secure_transport = given.get("aws:securetransport") != "false"
        on_resource = self.resource_policies.get(resource.partition("/")[0], {"Statement": []})
        applying = [
            statement
            for statement in on_resource["Statement"]
            if statement["Principal"] in ("*", {"Service": who.arn})
        ]
        policies = [*who.policies, {"Statement": applying}]
        limits = [[parse_policy_document(who.boundary)]] if who.boundary else []
        result = evaluate(request, [parse_policy_document(each) for each in policies], *limits)
        return bool(result.decision == "Allow")
