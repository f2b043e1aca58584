//! Expands the VPC, the security groups and the endpoint.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stackdrop_model::value::output;

use super::builder::Builder;
use super::parse_network::{Network, Zone};

const API_PORT: u16 = 443;
const SSH_PORT: u16 = 22;
const WEB_PORTS: [u16; 2] = [80, 443];
const ANYWHERE: &str = "0.0.0.0/0";

/// Where things go: references in a dedicated VPC, and plain ids in an existing one.
#[derive(Default)]
pub struct Places {
    pub vpc: Value,
    pub vpc_blocks: Vec<String>,
    pub host_subnet: Value,
    pub bastion_vpc: Value,
    pub bastion_subnet: Value,
    pub private_subnets: Vec<Value>,
    pub public_subnets: Vec<Value>,
    /// What the host's and the bastion's way to the internet needs.
    pub host_routing: Vec<String>,
    pub bastion_routing: Vec<String>,
    /// Changes when the VPC or the host's subnet is replaced.
    pub identity: Value,
}

impl Builder<'_> {
    pub fn network(&mut self) -> Places {
        match &self.service.network {
            Some(Network::Dedicated { block, zones }) => self.dedicated(block.to_string(), zones),
            Some(Network::Existing { subnet, .. }) => {
                let host_subnet = json!(subnet.as_deref());
                let bastion_subnet =
                    self.service.bastion.as_ref().map(|bastion| json!(bastion.subnet.as_deref()));
                Places {
                    vpc: json!(self.facts.host_subnet.vpc),
                    vpc_blocks: self.facts.host_subnet.vpc_blocks.clone(),
                    bastion_vpc: json!(self.facts.bastion_subnet.vpc),
                    bastion_subnet: json!(bastion_subnet),
                    private_subnets: vec![host_subnet.clone()],
                    public_subnets: Vec::from_iter(bastion_subnet),
                    identity: host_subnet.clone(),
                    host_subnet,
                    ..Places::default()
                }
            }
            None => Places::default(),
        }
    }

    fn dedicated(&mut self, block: String, zones: &[Zone]) -> Places {
        let vpc =
            self.add("vpc", "ec2/VPC", json!({"cidrBlock": block, "enableDnsHostnames": true}));
        let gateway = self.add("internet-gateway", "ec2/InternetGateway", json!({"vpcId": vpc}));
        let table = self.add("public-route-table", "ec2/RouteTable", json!({"vpcId": vpc}));
        self.add_untagged(
            "public-route",
            "ec2/Route",
            json!({"routeTableId": table, "destinationCidrBlock": ANYWHERE, "gatewayId": gateway}),
        );

        let mut places =
            Places { bastion_vpc: vpc.clone(), vpc, vpc_blocks: vec![block], ..Places::default() };
        let mut zones: Vec<_> = zones.iter().collect();
        zones.sort_by_key(|zone| &zone.name.value);
        for zone in zones {
            self.zone(zone, &mut places);
        }
        places
    }

    fn zone(&mut self, zone: &Zone, places: &mut Places) {
        let name = zone.name.as_str();
        let id = |part: &str| format!("{part}-{name}");
        let subnet = |block: String| json!({"vpcId": places.vpc, "availabilityZone": name, "cidrBlock": block});
        let public = self.add(&id("public-subnet"), "ec2/Subnet", subnet(zone.public.to_string()));
        let private =
            self.add(&id("private-subnet"), "ec2/Subnet", subnet(zone.private.to_string()));
        let address = self.add(&id("nat-address"), "ec2/EIP", json!({"domain": "vpc"}));
        let nat = self.add(
            &id("nat-gateway"),
            "ec2/NATGateway",
            json!({"subnetId": public, "allocationId": address}),
        );
        self.order(&id("nat-gateway"), "internet-gateway");
        let table =
            self.add(&id("private-route-table"), "ec2/RouteTable", json!({"vpcId": places.vpc}));
        self.add_untagged(
            &id("private-route"),
            "ec2/Route",
            json!({"routeTableId": table, "destinationCidrBlock": ANYWHERE, "natGatewayId": nat}),
        );
        for (part, subnet, table) in [
            ("public-association", &public, output("public-route-table", "id")),
            ("private-association", &private, table),
        ] {
            self.add_untagged(
                &id(part),
                "ec2/RouteTableAssociation",
                json!({"subnetId": subnet, "routeTableId": table}),
            );
        }
        if name == self.facts.host_zone {
            places.host_subnet = private.clone();
            places.bastion_subnet = public.clone();
            // The boot script waits for the NAT gateway, so the host need not.
            places.host_routing = vec![id("private-association")];
            places.bastion_routing = vec!["internet-gateway".into(), id("public-association")];
            places.identity = json!([places.vpc_blocks, zone.private.to_string()]);
        }
        places.private_subnets.push(private);
        places.public_subnets.push(public);
    }

    pub fn groups(&mut self, places: &Places) {
        self.group("management", &places.vpc, "The management service's host");
        for block in &places.vpc_blocks {
            self.rule("management", "in", API_PORT, block, json!({"cidrIpv4": block}));
        }
        if let Some(Network::Existing { ssh_groups, .. }) = &self.service.network {
            for group in ssh_groups {
                self.rule(
                    "management",
                    "in",
                    SSH_PORT,
                    group,
                    json!({"referencedSecurityGroupId": group.value}),
                );
            }
        }
        for port in WEB_PORTS.iter().chain(&self.attached.proxy_ports).collect::<BTreeSet<_>>() {
            self.rule("management", "out", *port, "anywhere", json!({"cidrIpv4": ANYWHERE}));
        }

        let Some(bastion) = &self.service.bastion else { return };
        let group = self.group("bastion", &places.bastion_vpc, "The management service's bastion");
        self.rule(
            "management",
            "in",
            SSH_PORT,
            "bastion",
            json!({"referencedSecurityGroupId": group}),
        );
        for block in bastion.allowed.iter().map(ToString::to_string) {
            self.rule("bastion", "in", SSH_PORT, &block, json!({"cidrIpv4": block}));
        }
        for port in WEB_PORTS.into_iter().chain([SSH_PORT]) {
            self.rule("bastion", "out", port, "anywhere", json!({"cidrIpv4": ANYWHERE}));
        }
    }

    fn group(&mut self, owner: &str, vpc: &Value, description: &str) -> Value {
        self.add(
            &format!("{owner}-group"),
            "ec2/SecurityGroup",
            json!({"name": self.name(owner), "description": description, "vpcId": vpc}),
        )
    }

    /// A rule's id says what it allows, so editing one rule leaves the others alone.
    fn rule(&mut self, owner: &str, direction: &str, port: u16, peer: &str, mut fields: Value) {
        let group = format!("{owner}-group");
        fields["securityGroupId"] = output(&group, "id");
        fields["ipProtocol"] = json!("tcp");
        (fields["fromPort"], fields["toPort"]) = (json!(port), json!(port));
        let kind = if direction == "in" {
            "ec2/SecurityGroupIngressRule"
        } else {
            "ec2/SecurityGroupEgressRule"
        };
        // Equal tags let one call make all of a group's rules.
        self.add_named(&format!("{owner}-{direction}-{port}-{peer}"), &group, kind, fields);
    }

    pub fn endpoint(&mut self, places: &Places) {
        let name = self.name_varying_with("api", &places.identity);
        let balancer = self.add("endpoint", "elbv2/LB", json!({"name": name, "internal": true, "loadBalancerType": "network", "subnets": [places.host_subnet]}));
        let targets = self.add(
            "endpoint-targets",
            "elbv2/LBTargetGroup",
            json!({"name": name, "port": API_PORT, "protocol": "TCP", "vpcId": places.vpc}),
        );
        let forward = json!({"type": "forward", "targetGroupArn": targets});
        self.add("endpoint-listener", "elbv2/LBListener", json!({"loadBalancerArn": balancer, "port": API_PORT, "protocol": "TCP", "defaultAction": [forward]}));
    }
}
