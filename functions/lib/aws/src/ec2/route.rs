//! `ec2/Route`

use aws_sdk_ec2::types::{RouteOrigin, RouteTable};

use super::filters;
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Route {
    route_table_id: String,
    destination_cidr_block: Option<String>,
    destination_ipv6_cidr_block: Option<String>,
    destination_prefix_list_id: Option<String>,
    gateway_id: Option<String>,
    nat_gateway_id: Option<String>,
    network_interface_id: Option<String>,
    transit_gateway_id: Option<String>,
    vpc_peering_connection_id: Option<String>,
    egress_only_gateway_id: Option<String>,
    vpc_endpoint_id: Option<String>,
}

impl Route {
    fn destinations(&self) -> [&Option<String>; 3] {
        [
            &self.destination_cidr_block,
            &self.destination_ipv6_cidr_block,
            &self.destination_prefix_list_id,
        ]
    }
}

/// The routes that someone added, and so not the local one, propagated ones or a gateway endpoint's.
pub fn routes_of(table: &RouteTable) -> impl Iterator<Item = Live<Route>> {
    let is_endpoint = |id: &String| id.starts_with("vpce-");
    let added = table.routes().iter().filter(move |route| {
        route.origin() == Some(&RouteOrigin::CreateRoute)
            && !(route.gateway_id.iter().any(is_endpoint)
                && route.destination_prefix_list_id.is_some())
    });
    added.cloned().map(move |route| {
        let spec = Route {
            route_table_id: owned(table.route_table_id()),
            destination_cidr_block: route.destination_cidr_block,
            destination_ipv6_cidr_block: route.destination_ipv6_cidr_block,
            destination_prefix_list_id: route.destination_prefix_list_id,
            gateway_id: route.gateway_id.clone().filter(|id| !is_endpoint(id)),
            vpc_endpoint_id: route.gateway_id.filter(is_endpoint),
            nat_gateway_id: route.nat_gateway_id,
            network_interface_id: route.network_interface_id,
            transit_gateway_id: route.transit_gateway_id,
            vpc_peering_connection_id: route.vpc_peering_connection_id,
            egress_only_gateway_id: route.egress_only_internet_gateway_id,
        };
        Live::new(spec.natural_key().as_deref(), spec, Tags::new())
    })
}

// Three calls take these same members, with no type in common.
macro_rules! with_destination {
    ($call:expr, $spec:expr) => {
        $call
            .route_table_id(&$spec.route_table_id)
            .set_destination_cidr_block($spec.destination_cidr_block.clone())
            .set_destination_ipv6_cidr_block($spec.destination_ipv6_cidr_block.clone())
            .set_destination_prefix_list_id($spec.destination_prefix_list_id.clone())
    };
}

macro_rules! with_target {
    ($call:expr, $spec:expr) => {
        with_destination!($call, $spec)
            .set_gateway_id($spec.gateway_id.clone())
            .set_vpc_endpoint_id($spec.vpc_endpoint_id.clone())
            .set_nat_gateway_id($spec.nat_gateway_id.clone())
            .set_network_interface_id($spec.network_interface_id.clone())
            .set_transit_gateway_id($spec.transit_gateway_id.clone())
            .set_vpc_peering_connection_id($spec.vpc_peering_connection_id.clone())
            .set_egress_only_internet_gateway_id($spec.egress_only_gateway_id.clone())
    };
}

#[async_trait]
impl Kind<Aws> for Route {
    const SCHEMA: Schema = Schema {
        most_in_parent: Some(50),
        replaces: &[
            "routeTableId",
            "destinationCidrBlock",
            "destinationIpv6CidrBlock",
            "destinationPrefixListId",
        ],
        // A route to a gateway that is not ready would drop the traffic of the one that it replaces.
        awaits_ready: &["natGatewayId"],
        loose: &["gatewayId", "natGatewayId", "networkInterfaceId"],
        manifest: Some(Manifest::new(2, Naming::Assigned).referring(&[
            ("routeTableId", "ec2/RouteTable", "id"),
            ("gatewayId", "ec2/InternetGateway", "id"),
            ("natGatewayId", "ec2/NATGateway", "id"),
            ("networkInterfaceId", "ec2/NetworkInterface", "id"),
        ])),
        terraform: Some("aws_route"),
        ..Schema::child("ec2/Route", "routeTableId")
    };

    fn tidy(&mut self) {
        self.destination_cidr_block
            .iter_mut()
            .chain(&mut self.destination_ipv6_cidr_block)
            .for_each(tidy_block);
    }

    fn check(&self) -> Result<(), String> {
        require(
            self.destinations().into_iter().flatten().count() == 1,
            "give one of destinationCidrBlock, destinationIpv6CidrBlock and destinationPrefixListId",
        )
    }

    fn natural_key(&self) -> Option<String> {
        let destination = self.destinations().into_iter().find_map(Option::as_deref);
        Some(format!("{}_{}", self.route_table_id, owned(destination)))
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let tables = filters(
            "route-table-id",
            subjects.iter().map(|subject| subject.spec.route_table_id.as_str()),
        );
        Ok(describe!(aws, describe_route_tables, tables).iter().flat_map(routes_of).collect())
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        with_target!(aws.ec2().create_route(), spec).send().await?;
        created(spec.natural_key().as_deref())
    }

    async fn update(aws: &Aws, _: &str, spec: &Self, _: &Update<Self>) -> Result {
        with_target!(aws.ec2().replace_route(), spec).send().await?;
        Ok(())
    }

    async fn delete(aws: &Aws, _: &str, spec: &Self) -> Result {
        with_destination!(aws.ec2().delete_route(), spec).send().await?;
        Ok(())
    }
}
