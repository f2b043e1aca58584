"""A VPC, a switch and a security group, from creation to deletion."""

from dataclasses import dataclass

from account import Account, refused, tags


@dataclass
class Network:
    vpc: str
    switch: str
    group: str


def create(account: Account) -> Network:
    vpc = create_vpc(account)
    network = Network(vpc, create_switch(account, vpc), create_group(account, vpc))
    change_rules(account, network.group)
    return network


def create_vpc(account: Account) -> str:
    wanted = {"CidrBlock": "192.168.0.0/16", "ClientToken": "vpc", "Tag": tags("env", "a b+测试")}
    vpc = account.vpc("CreateVpc", **wanted).vpc_id
    assert account.vpc("CreateVpc", **wanted).vpc_id == vpc
    with refused("IdempotentParameterMismatch"):
        account.vpc("CreateVpc", **wanted, VpcName="other")
    with refused("InvalidCidrBlock.Malformed"):
        account.vpc("CreateVpc", CidrBlock="192.168.0.1/16")

    account.vpc("ModifyVpcAttribute", VpcId=vpc, VpcName="main")
    read = account.vpc("DescribeVpcAttribute", VpcId=vpc)
    assert (read.status, read.vpc_name, read.cidr_block) == ("Available", "main", "192.168.0.0/16")
    assert [(tag.key, tag.value) for tag in read.tags.tag] == [("env", "a b+测试")]

    target = {"ResourceType": "VPC", "ResourceId": [vpc]}
    account.vpc("TagResources", **target, Tag=tags("owner", "me"))
    account.vpc("UnTagResources", **target, TagKey=["env"])
    assert account.vpc("DescribeVpcs", Tag=tags("owner", "me")).vpcs.vpc[0].vpc_id == vpc
    assert account.vpc("DescribeVpcs", Tag=tags("env", "a b+测试")).total_count == 0
    with refused("InvalidParameter", "PageSize"):
        account.vpc("DescribeVpcs", PageSize=51)
    return vpc


def create_switch(account: Account, vpc: str) -> str:
    zones = [zone.zone_id for zone in account.vpc("DescribeZones").zones.zone]
    assert zones == [zone.zone_id for zone in account.ecs("DescribeZones").zones.zone]
    place = {"VpcId": vpc, "ZoneId": zones[7]}
    switch = account.vpc("CreateVSwitch", **place, CidrBlock="192.168.1.0/24").v_switch_id
    with refused("InvalidCidrBlock.Overlapped"):
        account.vpc("CreateVSwitch", **place, CidrBlock="192.168.0.0/20")
    with refused("InvalidCidrBlock.Malformed"):
        account.vpc("CreateVSwitch", **place, CidrBlock="10.0.0.0/24")
    with refused("InvalidZoneId.NotFound"):
        account.vpc("CreateVSwitch", VpcId=vpc, ZoneId="nowhere-a", CidrBlock="192.168.2.0/24")

    account.vpc("ModifyVSwitchAttribute", VSwitchId=switch, VSwitchName="nodes")
    read = account.vpc("DescribeVSwitchAttributes", VSwitchId=switch)
    assert (read.status, read.v_switch_name, read.zone_id) == ("Available", "nodes", zones[7])
    listed = account.vpc("DescribeVSwitches", VpcId=vpc).v_switches.v_switch
    assert [found.v_switch_id for found in listed] == [switch]
    return switch


def create_group(account: Account, vpc: str) -> str:
    group = account.ecs("CreateSecurityGroup", VpcId=vpc, Tag=tags("a", "1")).security_group_id
    account.ecs("ModifySecurityGroupAttribute", SecurityGroupId=group, SecurityGroupName="nodes")
    target = {"ResourceType": "securitygroup", "ResourceId": [group]}
    account.ecs("TagResources", **target, Tag=tags("b", "2"))
    account.ecs("UntagResources", **target, TagKey=["a"])
    listed = account.ecs("DescribeSecurityGroups", Tag=tags("b", "2"), MaxResults=100)
    [read] = listed.security_groups.security_group
    assert (read.security_group_id, read.security_group_name) == (group, "nodes")
    assert [(tag.tag_key, tag.tag_value) for tag in read.tags.tag] == [("b", "2")]
    return group


def change_rules(account: Account, group: str) -> None:
    def rules() -> list:
        read = account.ecs("DescribeSecurityGroupAttribute", SecurityGroupId=group)
        return read.permissions.permission

    https = {"IpProtocol": "tcp", "PortRange": "443/443", "SourceCidrIp": "10.0.0.0/8"}
    anything = {"IpProtocol": "all", "PortRange": "-1/-1", "DestCidrIp": "0.0.0.0/0"}
    for _ in range(2):
        account.ecs("AuthorizeSecurityGroup", SecurityGroupId=group, Permissions=[https])
    account.ecs("AuthorizeSecurityGroupEgress", SecurityGroupId=group, Permissions=[anything])
    with refused("InvalidIpProtocol.Malformed"):
        wrong = https | {"PortRange": "443"}
        account.ecs("AuthorizeSecurityGroup", SecurityGroupId=group, Permissions=[wrong])
    inward, outward = rules()
    assert (inward.direction, inward.ip_protocol, inward.policy) == ("ingress", "TCP", "Accept")
    assert (outward.direction, outward.dest_cidr_ip) == ("egress", "0.0.0.0/0")

    def revoke(action: str, id: str) -> None:
        account.ecs(action, SecurityGroupId=group, SecurityGroupRuleId=[id])

    with refused("InvalidSecurityGroupRuleId.NotFound"):
        revoke("RevokeSecurityGroup", outward.security_group_rule_id)
    revoke("RevokeSecurityGroup", inward.security_group_rule_id)
    revoke("RevokeSecurityGroupEgress", outward.security_group_rule_id)
    assert rules() == []


def check_held_by_cluster(account: Account, network: Network) -> None:
    with refused("DependencyViolation.NetworkInterface"):
        account.vpc("DeleteVSwitch", VSwitchId=network.switch)
    with refused("DependencyViolation"):
        account.ecs("DeleteSecurityGroup", SecurityGroupId=network.group)


def delete(account: Account, network: Network) -> None:
    with refused("DependencyViolation.VSwitch"):
        account.vpc("DeleteVpc", VpcId=network.vpc)
    account.vpc("DeleteVSwitch", VSwitchId=network.switch)
    with refused("InvalidVSwitchId.NotFound"):
        account.vpc("DeleteVSwitch", VSwitchId=network.switch)
    with refused("DependencyViolation.SecurityGroup"):
        account.vpc("DeleteVpc", VpcId=network.vpc)
    account.ecs("DeleteSecurityGroup", SecurityGroupId=network.group)
    account.vpc("DeleteVpc", VpcId=network.vpc)
    assert account.vpc("DescribeVpcAttribute", VpcId=network.vpc).vpc_id == ""
    assert account.vpc("DescribeVpcs").total_count == 0
