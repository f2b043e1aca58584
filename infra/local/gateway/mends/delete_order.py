"""Deletes that AWS refuses while something depends on the resource, and that moto lets through."""

from ..cloud import Call, mend
from ..wire import AwsError, Json, require
from .lookups import all_balancers, all_databases


def refuse_if(dependants: object, resource: str, code: str = "DependencyViolation") -> None:
    if dependants:
        raise AwsError(code, f"The resource '{resource}' has dependencies and cannot be deleted.")


def nat_gateways(call: Call) -> list[Json]:
    found = call.ec2("DescribeNatGateways")["NatGateways"]
    return [gateway for gateway in found if gateway["State"] not in ("deleted", "failed")]


def subnet_groups_in_use(call: Call) -> list[Json]:
    return [each["DBSubnetGroup"] for each in all_databases(call) if "DBSubnetGroup" in each]


@mend("ec2", "DeleteSubnet")
def subnet(call: Call) -> Json:
    subnet_id = call.params["SubnetId"]
    refuse_if(call.find("Instances", "subnet-id", subnet_id), subnet_id)
    refuse_if(call.find("NetworkInterfaces", "subnet-id", subnet_id), subnet_id)
    refuse_if([nat for nat in nat_gateways(call) if nat["SubnetId"] == subnet_id], subnet_id)
    zones = [zone for balancer in all_balancers(call) for zone in balancer["AvailabilityZones"]]
    refuse_if([zone for zone in zones if zone["SubnetId"] == subnet_id], subnet_id)
    held = [each for group in subnet_groups_in_use(call) for each in group["Subnets"]]
    refuse_if([each for each in held if each["SubnetIdentifier"] == subnet_id], subnet_id)
    return call.proceed()


@mend("ec2", "DeleteSecurityGroup")
def security_group(call: Call) -> Json:
    if (group := call.params.get("GroupId")) and call.find("SecurityGroups", "group-id", group):
        refuse_if(call.find("Instances", "instance.group-id", group), group)
        refuse_if(call.find("NetworkInterfaces", "group-id", group), group)
        held = [each for found in all_databases(call) for each in found["VpcSecurityGroups"]]
        refuse_if([each for each in held if each["VpcSecurityGroupId"] == group], group)
        for name in ("ip-permission.group-id", "egress.ip-permission.group-id"):
            refuse_if(
                [
                    other
                    for other in call.find("SecurityGroups", name, group)
                    if other["GroupId"] != group
                ],
                group,
            )
    return call.proceed()


@mend("ec2", "DeleteVpc")
def vpc(call: Call) -> Json:
    vpc_id = call.params["VpcId"]
    refuse_if(call.find("Subnets", "vpc-id", vpc_id), vpc_id)
    refuse_if(call.find("InternetGateways", "attachment.vpc-id", vpc_id), vpc_id)
    groups = call.find("SecurityGroups", "vpc-id", vpc_id)
    refuse_if([group for group in groups if group["GroupName"] != "default"], vpc_id)
    return call.proceed()


@mend("ec2", "DetachInternetGateway")
def internet_gateway(call: Call) -> Json:
    vpc_id = call.params["VpcId"]
    public = [
        found for found in call.find("Instances", "vpc-id", vpc_id) if found.get("PublicIpAddress")
    ]
    facing = [each for each in all_balancers(call) if each.get("Scheme") != "internal"]
    if public or any(each["VpcId"] == vpc_id for each in nat_gateways(call) + facing):
        raise AwsError(
            "DependencyViolation", f"Network {vpc_id} has some mapped public address(es)."
        )
    return call.proceed()


@mend("ec2", "ReleaseAddress")
def address(call: Call) -> Json:
    held = [address for nat in nat_gateways(call) for address in nat.get("NatGatewayAddresses", [])]
    if any(address.get("AllocationId") == call.params.get("AllocationId", "") for address in held):
        raise AwsError(
            "AuthFailure", "You do not have permission to access the specified resource."
        )
    return call.proceed()


@mend("rds", "DeleteDBSubnetGroup")
def subnet_group(call: Call) -> Json:
    name = call.params["DBSubnetGroupName"]
    users = [group for group in subnet_groups_in_use(call) if group["DBSubnetGroupName"] == name]
    refuse_if(users, name, "InvalidDBSubnetGroupStateFault")
    return call.proceed()


@mend("ec2", "TerminateInstances")
def protected_instances(call: Call) -> Json:
    for instance in call.params["InstanceIds"]:
        for name in ("ApiTermination", "ApiStop"):
            attribute = f"disable{name}"
            reply = call.ec2("DescribeInstanceAttribute", InstanceId=instance, Attribute=attribute)
            problem = f"The instance '{instance}' may not be terminated. Modify its '{attribute}'."
            require(not reply[f"Disable{name}"]["Value"], "OperationNotPermitted", problem)
    return call.proceed()


@mend("elasticloadbalancing", "DeleteLoadBalancer")
def protected_balancer(call: Call) -> Json:
    arn = call.params["LoadBalancerArn"]
    if any(each["LoadBalancerArn"] == arn for each in all_balancers(call)):
        reply = call.same_service("DescribeLoadBalancerAttributes", LoadBalancerArn=arn)
        protection = {"Key": "deletion_protection.enabled", "Value": "true"}
        problem = f"Load balancer '{arn}' cannot be deleted because deletion protection is enabled"
        require(protection not in reply["Attributes"], "OperationNotPermitted", problem)
    return call.proceed()
