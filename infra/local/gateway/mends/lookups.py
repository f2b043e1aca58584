"""The look-ups that several mends share. They see what the mends show, and not only moto."""

from ..cloud import Call, aws
from ..wire import Json


def database_of(call: Call, member: str = "DBInstanceIdentifier") -> Json:
    """The database that a member of the call names, by its identifier or its ARN."""
    name = call.params[member]
    region = name.split(":")[3] if name.startswith("arn:") else call.region
    return dict(
        aws("rds", region, "DescribeDBInstances", DBInstanceIdentifier=name)["DBInstances"][0]
    )


def all_databases(call: Call) -> list[Json]:
    return list(aws("rds", call.region, "DescribeDBInstances")["DBInstances"])


def all_balancers(call: Call) -> list[Json]:
    return list(aws("elasticloadbalancing", call.region, "DescribeLoadBalancers")["LoadBalancers"])
