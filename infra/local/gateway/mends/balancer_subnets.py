"""A load balancer's subnets. moto refuses to leave any balancer with only one."""

from moto.ec2.models import ec2_backends
from moto.elbv2.models import elbv2_backends

from ..cloud import Call, mend
from ..wire import ACCOUNT, Json


@mend("elasticloadbalancing", "SetSubnets")
def allow_one_zone(call: Call) -> Json:
    """Only an application load balancer needs two."""
    arn, subnets = call.params["LoadBalancerArn"], call.params.get("Subnets", [])
    described = call.same_service("DescribeLoadBalancers", LoadBalancerArns=[arn])
    if described["LoadBalancers"][0]["Type"] == "application" or len(subnets) != 1:
        return call.proceed()
    subnet = ec2_backends[ACCOUNT][call.region].get_subnet(subnets[0])
    elbv2_backends[ACCOUNT][call.region].load_balancers[arn].subnets = [subnet]
    return {"AvailabilityZones": [{"ZoneName": subnet.availability_zone, "SubnetId": subnet.id}]}
