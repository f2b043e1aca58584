"""Holds the template to SECURITY.md. Runs beside ministack, and reads what facts.py prints."""

import json
import sys
import unittest
from collections.abc import Iterable
from itertools import product
from typing import Any

from installation import ACCOUNT, EVERYTHING, IAM, Account, Installation, Principal, listed

FACTS = json.load(sys.stdin)
THEIR_BOUNDARY = f"{IAM}:policy/theirs"
HERE = Installation(FACTS, "us-east-1", BucketName="uploads", AllowedBoundaries=THEIR_BOUNDARY)
# The longest names make the largest policies.
THERE = Installation(FACTS, "ap-southeast-2", BucketName="b" * 63, FunctionBoundary=THEIR_BOUNDARY)
BOTH = (HERE, THERE)
AWS = Account(*BOTH)

FUNCTIONS = {name: HERE.function(name) for name in ("Intake", "Step", "Rollback", "Drift", "Sweep")}
STEP = FUNCTIONS["Step"]
OTHER_FOUR = [function for function in FUNCTIONS.values() if function is not STEP]
UPLOADER, APPROVER = HERE.person("UploadPolicy"), HERE.person("ApprovePolicy")
ADMIN = Principal(f"{IAM}:role/admin", [EVERYTHING])
STACKS_ROLE = HERE.stacks_role()

BUCKET = HERE.arn("Bucket")
BOOTSTRAP_BUCKET = f"arn:aws:s3:::stackdrop-bootstrap-{ACCOUNT}-eu-west-1"
CODE_BUCKET = f"arn:aws:s3:::stackdrop-code-{ACCOUNT}-eu-west-1"
QUEUES = ("IntakeQueue", "StepQueue", "DeadLetterQueue")
STATE = ("status", "revisions", "exports", "bootstrap")
OBJECT_WRITES = ("s3:PutObject", "s3:DeleteObject", "s3:DeleteObjectVersion")
READS = ("batchget", "describe", "generate", "get", "list", "simulate")
PLACE = f"us-east-1:{ACCOUNT}"
# What is neither an installation's nor a stack's secret, by service.
FOREIGN = {
    "dynamodb": f"arn:aws:dynamodb:{PLACE}:table/orders",
    "events": f"arn:aws:events:{PLACE}:event-bus/default",
    "iam": f"{IAM}:role/orders",
    "lambda": f"arn:aws:lambda:{PLACE}:function:orders",
    "logs": f"arn:aws:logs:{PLACE}:log-group:orders:log-stream:one",
    "s3": "arn:aws:s3:::orders",
    "secretsmanager": f"arn:aws:secretsmanager:{PLACE}:secret:orders-AbCdEf",
    "sqs": f"arn:aws:sqs:{PLACE}:orders",
}
# These meet every condition of the step function's, so that only the resource can refuse it.
STEP_KEYS = {
    "iam:PermissionsBoundary": HERE.arn("BoundaryPolicy"),
    "iam:PassedToService": "ec2.amazonaws.com",
}


def secret(name: str, region: str = "us-east-1") -> str:
    return f"arn:aws:secretsmanager:{region}:{ACCOUNT}:secret:stackdrop/{name}-AbCdEf"


def actions_on(resource: str) -> list[str]:
    service = resource.split(":")[2]
    return [f"{service}:{action}" for action in FACTS["actions"][service]]


def is_read(action: str) -> bool:
    return action.partition(":")[2].lower().startswith(READS)


def writes_on(resource: str) -> list[str]:
    return [action for action in actions_on(resource) if not is_read(action)]


def granted(policies: Iterable[dict[str, Any]]) -> set[str]:
    statements = [statement for policy in policies for statement in policy["Statement"]]
    allowing = [statement for statement in statements if statement["Effect"] == "Allow"]
    actions = {action for statement in allowing for action in listed(statement["Action"])}
    assert not any("*" in action for action in actions), actions
    return actions


def granted_on_foreign(who: Principal) -> set[str]:
    return {
        action
        for action in granted(who.policies)
        if AWS.allows(who, action, FOREIGN.get(action.partition(":")[0], "*"))
    }


def parts(*kinds: str) -> list[str]:
    """Both installations' resources of these types."""
    return [each.arn(key) for each, kind in product(BOTH, kinds) for key in each.of_type(kind)]


class Case(unittest.TestCase):
    def may(self, who: Principal, actions: Iterable[str], resource: str, **keys: str) -> None:
        refused = [action for action in actions if not AWS.allows(who, action, resource, keys)]
        self.assertFalse(refused, f"{who.arn} is refused these on {resource}")

    def may_not(self, who: Principal, actions: Iterable[str], resource: str, **keys: str) -> None:
        allowed = [action for action in actions if AWS.allows(who, action, resource, keys)]
        self.assertFalse(allowed, f"{who.arn} is allowed these on {resource}")


class WhoIsTrusted(Case):
    def test_uploaders_upload_and_approvers_approve(self) -> None:
        for who, own in (UPLOADER, "stacks"), (APPROVER, "approvals"):
            for prefix in ("stacks", "approvals", *STATE):
                self.may(who, ["s3:GetObject"], f"{BUCKET}/{prefix}/shop")
                check = self.may if prefix == own else self.may_not
                check(who, ["s3:PutObject"], f"{BUCKET}/{prefix}/shop")
            self.assertEqual(granted_on_foreign(who), set())

    def test_uploaders_send_only_requests(self) -> None:
        put, bus = ["events:PutEvents"], HERE.arn("Bus")
        self.may(UPLOADER, put, bus, **{"events:source": "stackdrop.request"})
        self.may_not(UPLOADER, put, bus, **{"events:source": "stackdrop.schedule"})

    def test_uploaders_store_stacks_secrets_and_cannot_read_them(self) -> None:
        storing = [f"secretsmanager:{verb}" for verb in ("CreateSecret", "PutSecretValue")]
        for name in "shop/password", "shop/alibaba", "alibaba/key":
            self.may(UPLOADER, storing, secret(name))
            self.may_not(UPLOADER, ["secretsmanager:GetSecretValue"], secret(name))

    def test_only_an_admin_writes_the_alibaba_key(self) -> None:
        for who, each in product([UPLOADER, APPROVER, STACKS_ROLE, *FUNCTIONS.values()], BOTH):
            key = secret("alibaba", each.region)
            self.may_not(who, writes_on(key), key)
        self.may(STEP, ["secretsmanager:GetSecretValue"], secret("alibaba"))

    def test_the_step_function_makes_the_kinds_calls_and_no_other(self) -> None:
        names = ("ReadCloud", "ChangeAccess", "ChangeCompute", "ChangeData")
        of_kinds = granted(HERE.document(f"{name}Policy") for name in names)
        self.assertEqual(granted_on_foreign(STEP) - of_kinds, set())
        self.may(STEP, ["secretsmanager:UpdateSecretVersionStage"], secret("shop/password"))

    def test_the_other_four_only_read_the_cloud(self) -> None:
        for who in OTHER_FOUR:
            self.assertEqual([each for each in granted_on_foreign(who) if not is_read(each)], [])
            self.may_not(who, ["s3:GetObject"], f"{FOREIGN['s3']}/report")
            self.may_not(who, ["secretsmanager:GetSecretValue"], secret("shop/password"))

    def test_functions_count_a_tables_items_and_cannot_read_them(self) -> None:
        scan, table = ["dynamodb:Scan"], FOREIGN["dynamodb"]
        for who in STEP, FUNCTIONS["Intake"]:
            self.may(who, scan, table, **{"dynamodb:Select": "COUNT"})
            self.may_not(who, scan, table, **{"dynamodb:Select": "ALL_ATTRIBUTES"})
            self.may_not(who, [*scan, "dynamodb:GetItem", "dynamodb:Query"], table)

    def test_functions_write_their_own_state_and_log(self) -> None:
        stream = HERE.arn("Logs").replace("*", "log-stream:one")
        for who in FUNCTIONS.values():
            self.may(who, ["dynamodb:PutItem"], HERE.arn("Table"))
            self.may(who, ["s3:PutObject"], f"{BUCKET}/status/shop.json")
            self.may(who, ["sqs:SendMessage"], HERE.arn("StepQueue"))
            self.may(who, ["events:PutEvents"], HERE.arn("Bus"))
            self.may(who, ["logs:CreateLogStream", "logs:PutLogEvents"], stream)
            self.may_not(who, actions_on(stream), FOREIGN["logs"])


class Boundary(Case):
    def test_every_role_is_made_with_one_that_cannot_be_taken_off(self) -> None:
        making, role = ["iam:CreateRole", "iam:PutRolePermissionsBoundary"], FOREIGN["iam"]
        for boundary in HERE.arn("BoundaryPolicy"), THEIR_BOUNDARY:
            self.may(STEP, making, role, **{"iam:PermissionsBoundary": boundary})
        self.may_not(STEP, making, role, **{"iam:PermissionsBoundary": f"{IAM}:policy/other"})
        self.may_not(STEP, making, role)
        self.may_not(STEP, ["iam:DeleteRolePermissionsBoundary"], role, **STEP_KEYS)

    def test_it_leaves_other_resources_to_the_roles_own_policies(self) -> None:
        for service, resource in FOREIGN.items():
            if service != "iam":
                self.may(STACKS_ROLE, actions_on(resource), resource)

    def test_it_denies_every_iam_write(self) -> None:
        kept = ["iam:createservicelinkedrole", "iam:passrole"]
        writes = [action for action in writes_on(IAM) if action not in kept]
        self.assertIn("iam:createpolicy", writes)
        for kind in "role", "user", "group", "policy":
            self.may_not(STACKS_ROLE, [*writes, "iam:NotInventedYet"], f"{IAM}:{kind}/orders")
        self.may(STACKS_ROLE, [*kept, "iam:GetRole", "iam:ListRoles"], FOREIGN["iam"])

    def test_it_denies_all_access_to_an_installation_in_any_region(self) -> None:
        resources = parts(
            "AWS::DynamoDB::Table",
            "AWS::Events::EventBus",
            "AWS::Events::Rule",
            "AWS::IAM::ManagedPolicy",
            "AWS::IAM::Role",
            "AWS::Lambda::Function",
            "AWS::Logs::LogGroup",
            "AWS::SQS::Queue",
        )
        resources += [CODE_BUCKET, f"{CODE_BUCKET}/functions.zip"]
        for each in BOTH:
            stack = f"arn:aws:cloudformation:{each.region}:{ACCOUNT}:stack/stackdrop/id"
            resources += [stack, secret("alibaba", each.region)]
        for resource in resources:
            self.may_not(STACKS_ROLE, actions_on(resource), resource)

    def test_it_denies_the_upload_bucket_by_itself(self) -> None:
        untagged = Principal(STACKS_ROLE.arn, STACKS_ROLE.policies, STACKS_ROLE.boundary)
        for key in "", "/stacks/a", "/approvals/a", "/status/a", "/revisions/a", "/exports/a":
            self.may_not(untagged, actions_on(BUCKET), BUCKET + key)

    def test_hosts_read_their_configs_and_do_nothing_else_there(self) -> None:
        others = [action for action in actions_on(BUCKET) if action != "s3:getobject"]
        for bucket in BUCKET, BOOTSTRAP_BUCKET:
            self.may(STACKS_ROLE, ["s3:GetObject"], f"{bucket}/bootstrap/shop/hash")
            self.may_not(STACKS_ROLE, others, f"{bucket}/bootstrap/shop/hash")
            self.may_not(STACKS_ROLE, others, bucket)

    def test_it_denies_changing_stacks_secrets(self) -> None:
        password = secret("shop/password", "eu-west-1")
        self.may_not(STACKS_ROLE, writes_on(password), password)
        self.may(STACKS_ROLE, ["secretsmanager:GetSecretValue"], password)

    def test_it_denies_giving_a_function_another_source(self) -> None:
        mapping = [f"lambda:{verb}EventSourceMapping" for verb in ("Create", "Update", "Delete")]
        for function in parts("AWS::Lambda::Function"):
            self.may_not(STACKS_ROLE, mapping, "*", **{"lambda:FunctionArn": function})
        self.may(STACKS_ROLE, mapping, "*", **{"lambda:FunctionArn": FOREIGN["lambda"]})

    def test_function_boundary_is_on_each_of_our_roles(self) -> None:
        roles = THERE.of_type("AWS::IAM::Role")
        boundaries = [THERE.get(role, "PermissionsBoundary") for role in roles]
        self.assertEqual(boundaries, [THEIR_BOUNDARY] * len(FUNCTIONS))

    def test_every_policy_fits_with_its_names_filled_in(self) -> None:
        for policy in THERE.of_type("AWS::IAM::ManagedPolicy"):
            text = json.dumps(THERE.document(policy), separators=(",", ":"))
            self.assertLessEqual(len(text), 6144, policy)


class StepFunction(Case):
    def test_it_cannot_change_or_pass_our_roles_and_policies(self) -> None:
        for resource in parts("AWS::IAM::Role", "AWS::IAM::ManagedPolicy"):
            self.may_not(STEP, writes_on(resource), resource, **STEP_KEYS)
        self.may(STEP, ["iam:PassRole", "iam:PutRolePolicy"], FOREIGN["iam"], **STEP_KEYS)

    def test_it_cannot_reconfigure_an_installation_in_any_region(self) -> None:
        changes = [
            each for each in granted([HERE.document("ChangeDataPolicy")]) if not is_read(each)
        ]
        stores = parts("AWS::S3::Bucket", "AWS::DynamoDB::Table", "AWS::SQS::Queue")
        for resource in [*stores, CODE_BUCKET]:
            service = resource.split(":")[2]
            self.may_not(STEP, [each for each in changes if each.startswith(service)], resource)

    def test_it_makes_and_fills_a_bootstrap_bucket(self) -> None:
        self.may(STEP, ["s3:CreateBucket", "s3:PutBucketVersioning"], BOOTSTRAP_BUCKET)
        for bucket in BUCKET, BOOTSTRAP_BUCKET:
            self.may(STEP, ["s3:ListBucket", "s3:ListBucketVersions"], bucket)
            self.may(STEP, OBJECT_WRITES, f"{bucket}/bootstrap/shop/hash")


class Bucket(Case):
    def test_it_takes_only_tls(self) -> None:
        for resource in BUCKET, f"{BUCKET}/stacks/shop.yaml":
            self.may_not(ADMIN, actions_on(BUCKET), resource, **{"aws:SecureTransport": "false"})

    def test_only_stackdrop_writes_its_state(self) -> None:
        for prefix in STATE:
            self.may_not(ADMIN, OBJECT_WRITES, f"{BUCKET}/{prefix}/shop")

    def test_stackdrop_neither_uploads_nor_approves(self) -> None:
        for role, prefix in product(parts("AWS::IAM::Role"), ("stacks", "approvals")):
            self.may_not(Principal(role, [EVERYTHING]), OBJECT_WRITES, f"{BUCKET}/{prefix}/shop")

    def test_it_refuses_the_roles_of_another_regions_stacks(self) -> None:
        role = THERE.stacks_role()
        for key in "", "/stacks/a", "/approvals/a", "/status/a", "/revisions/a", "/exports/a":
            self.may_not(role, actions_on(BUCKET), BUCKET + key)
        self.may_not(role, OBJECT_WRITES, f"{BUCKET}/bootstrap/shop/hash")


class Queues(Case):
    def test_each_is_read_by_one_function_that_reads_no_other(self) -> None:
        readers = dict(zip(map(HERE.arn, QUEUES), ("Intake", "Step", "Sweep"), strict=True))
        for name, queue in product(FUNCTIONS, [*parts("AWS::SQS::Queue"), FOREIGN["sqs"]]):
            check = self.may if readers.get(queue) == name else self.may_not
            check(FUNCTIONS[name], ["sqs:ReceiveMessage", "sqs:DeleteMessage"], queue)

    def test_no_person_and_no_stacks_role_sends_to_them(self) -> None:
        for who, queue in product([UPLOADER, APPROVER, STACKS_ROLE], QUEUES):
            self.may_not(who, ["sqs:SendMessage"], HERE.arn(queue))

    def test_no_other_queue_may_send_its_dead_letters_to_them(self) -> None:
        sources = [HERE.arn(queue) for queue in QUEUES[:2]]
        ours = {"redrivePermission": "byQueue", "sourceQueueArns": sources}
        none = {"redrivePermission": "denyAll"}
        policies = [HERE.get(queue, "RedriveAllowPolicy") for queue in QUEUES]
        self.assertEqual(policies, [none, none, ours])

    def test_only_our_rules_send_dead_letters(self) -> None:
        events, send = Principal("events.amazonaws.com"), ["sqs:SendMessage"]
        dead_letters = HERE.arn("DeadLetterQueue")
        ours = [
            HERE.arn(rule)
            for rule in HERE.of_type("AWS::Events::Rule")
            if any("DeadLetterConfig" in target for target in HERE.get(rule, "Targets"))
        ]
        self.assertTrue(ours)
        for rule in ours:
            self.may(events, send, dead_letters, **{"aws:SourceArn": rule})
        for name, queue in product(("mine", "stackdrop/mine", "stackdrop-mine"), QUEUES):
            rule = f"arn:aws:events:{PLACE}:rule/{name}"
            self.may_not(events, send, HERE.arn(queue), **{"aws:SourceArn": rule})

    def test_only_our_bucket_announces_objects(self) -> None:
        s3 = Principal("s3.amazonaws.com", keys={"aws:SourceAccount": ACCOUNT})
        for bucket, queue in product((BUCKET, FOREIGN["s3"]), QUEUES):
            check = self.may if (bucket, queue) == (BUCKET, "IntakeQueue") else self.may_not
            check(s3, ["sqs:SendMessage"], HERE.arn(queue), **{"aws:SourceArn": bucket})


if __name__ == "__main__":
    unittest.main()
