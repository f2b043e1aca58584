"""An instance's settings, at launch and after. moto lacks some calls, and half makes others."""

from typing import Any

from moto.ec2.models import ec2_backends

from ..cloud import Call, instances_in, mend
from ..overlay import Overlay
from ..wire import ACCOUNT, Json, require

SETTINGS = Overlay(
    "AutoRecovery > MaintenanceOptions.AutoRecovery",
    "CapacityReservationSpecification",
    "CpuOptions",
    "EnclaveOptions",
    "MaintenanceOptions.AutoRecovery",
    "Placement.GroupName",
    "Placement.Tenancy",
    "PrivateDnsNameOptions",
)
CREDITS = Overlay("CpuCredits", "CreditSpecification.CpuCredits > CpuCredits")


def described(call: Call, instance: str) -> Json:
    """Fails as AWS does if there is no such instance."""
    return instances_in(call.ec2("DescribeInstances", InstanceIds=[instance]))[0]


def model(call: Call, instance: str) -> Any:
    described(call, instance)
    return ec2_backends[ACCOUNT][call.region].get_instance(instance)


@mend("ec2", "RunInstances")
def run(call: Call) -> Json:
    reply = call.proceed()
    for instance in (each["InstanceId"] for each in reply["Instances"]):
        SETTINGS.remember(instance, call.params)
        CREDITS.remember(instance, call.params)
        if call.params.get("DisableApiTermination"):
            model(call, instance).disable_api_termination = True
    return reply


@mend("ec2", "DescribeInstances")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for instance in instances_in(reply):
        instance.setdefault("MaintenanceOptions", {"AutoRecovery": "default"})
        SETTINGS.lay_over(instance["InstanceId"], instance)
    return reply


@mend("ec2", "ModifyInstanceAttribute")
def modify_attribute(call: Call) -> Json:
    instance = call.params["InstanceId"]
    if "InstanceType" in call.params:
        is_stopped = described(call, instance)["State"]["Name"] == "stopped"
        problem = f"The instance '{instance}' is not in the 'stopped' state."
        require(is_stopped, "IncorrectInstanceState", problem)
    # In the form that it is given, moto takes this for a request to remove every security group.
    if behavior := call.params.pop("InstanceInitiatedShutdownBehavior", None):
        call.params |= {"Attribute": "instanceInitiatedShutdownBehavior", **behavior}
    reply = call.proceed()
    if groups := call.params.get("Groups"):
        primary = model(call, instance).nics[0].id
        call.ec2("ModifyNetworkInterfaceAttribute", NetworkInterfaceId=primary, Groups=groups)
    return reply


@mend("ec2", "ModifyInstanceMaintenanceOptions")
def modify_maintenance(call: Call) -> Json:
    instance = call.params["InstanceId"]
    SETTINGS.remember(instance, call.params)
    return {"InstanceId": instance, **described(call, instance)["MaintenanceOptions"]}


@mend("ec2", "ModifyInstanceMetadataOptions")
def keep_omitted_metadata_options(call: Call) -> Json:
    current = described(call, call.params["InstanceId"])["MetadataOptions"]
    del current["State"]
    call.params = current | call.params
    return call.proceed()


@mend("ec2", "ModifyInstanceCreditSpecification")
def modify_credits(call: Call) -> Json:
    changes = call.params["InstanceCreditSpecifications"]
    for change in changes:
        CREDITS.remember(described(call, change["InstanceId"])["InstanceId"], change)
    done = [{"InstanceId": change["InstanceId"]} for change in changes]
    return {"SuccessfulInstanceCreditSpecifications": done}


@mend("ec2", "DescribeInstanceCreditSpecifications")
def describe_credits(call: Call) -> Json:
    reply = call.proceed()
    for credits in reply["InstanceCreditSpecifications"]:
        if described(call, credits["InstanceId"])["InstanceType"].startswith(("t3", "t4")):
            credits["CpuCredits"] = "unlimited"
        CREDITS.lay_over(credits["InstanceId"], credits)
    return reply


@mend("ec2", "MonitorInstances", "UnmonitorInstances")
def set_monitoring(call: Call) -> Json:
    ids = call.params["InstanceIds"]
    state = "enabled" if call.action == "MonitorInstances" else "disabled"
    for instance in ids:
        model(call, instance).monitoring_state = state
    states = [{"InstanceId": instance, "Monitoring": {"State": state}} for instance in ids]
    return {"InstanceMonitorings": states}


@mend("ec2", "ReplaceIamInstanceProfileAssociation")
def show_new_profile(call: Call) -> Json:
    reply = call.proceed()
    association = reply["IamInstanceProfileAssociation"]
    model(call, association["InstanceId"]).iam_instance_profile = association["IamInstanceProfile"]
    return reply
