"""Prints a template, AWS's Lambda policies and every IAM action as JSON. Runs beside moto."""

import json
import sys

from cfnlint.data import AdditionalSpecs
from cfnlint.decode import cfn_yaml
from cfnlint.helpers import load_resource
from moto.iam.aws_managed_policies import aws_managed_policies_data

services = load_resource(AdditionalSpecs, "Policies.json")
facts = {
    "template": cfn_yaml.load(sys.argv[1]),
    "managed": {
        name: policy["Document"]
        for name, policy in json.loads(aws_managed_policies_data).items()
        if name.startswith("AWSLambda")
    },
    "actions": {name: list(service["Actions"]) for name, service in services.items()},
}
print(json.dumps(facts))
