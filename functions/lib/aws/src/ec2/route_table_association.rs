//! `ec2/RouteTableAssociation`

use aws_sdk_ec2::types::RouteTableAssociationStateCode as State;

use super::filters;
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Association {
    subnet_id: Option<String>,
    gateway_id: Option<String>,
    route_table_id: String,
}

#[async_trait]
impl Kind<Aws> for Association {
    const SCHEMA: Schema = Schema {
        replaces: &["subnetId", "gatewayId"],
        manifest: Some(Manifest::new(1, Naming::Assigned).referring(&[
            ("subnetId", "ec2/Subnet", "id"),
            ("gatewayId", "ec2/InternetGateway", "id"),
            ("routeTableId", "ec2/RouteTable", "id"),
        ])),
        terraform: Some("aws_route_table_association"),
        ..Schema::child("ec2/RouteTableAssociation", "subnetId")
    };

    fn check(&self) -> Result<(), String> {
        require(
            self.subnet_id.is_some() != self.gateway_id.is_some(),
            "give either subnetId or gatewayId",
        )
    }

    fn natural_key(&self) -> Option<String> {
        self.subnet_id.clone().or(self.gateway_id.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let specs = subjects.iter().map(|subject| &subject.spec);
        let mut wanted = filters(
            "association.subnet-id",
            specs.clone().filter_map(|spec| spec.subnet_id.as_deref()),
        );
        wanted.extend(filters(
            "association.gateway-id",
            specs.filter_map(|spec| spec.gateway_id.as_deref()),
        ));
        let tables = describe!(aws, describe_route_tables, wanted);
        let live = tables.iter().flat_map(|table| table.associations()).filter_map(|association| {
            let condition = match association.association_state().and_then(|state| state.state()) {
                Some(State::Disassociated) => return None,
                Some(State::Disassociating) => Condition::Deleting,
                state => pending_if(state == Some(&State::Associating)),
            };
            let spec = Self {
                subnet_id: take(&association.subnet_id),
                gateway_id: take(&association.gateway_id),
                route_table_id: owned(association.route_table_id()),
            };
            Some(Live {
                condition,
                ..Live::new(association.route_table_association_id(), spec, Tags::new())
            })
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        created(
            aws.ec2()
                .associate_route_table()
                .set_subnet_id(spec.subnet_id.clone())
                .set_gateway_id(spec.gateway_id.clone())
                .route_table_id(&spec.route_table_id)
                .send()
                .await?
                .association_id(),
        )
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, _: &Update<Self>) -> Result {
        aws.ec2()
            .replace_route_table_association()
            .association_id(id)
            .route_table_id(&spec.route_table_id)
            .send()
            .await?;
        Ok(())
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        aws.ec2().disassociate_route_table().association_id(id).send().await?;
        Ok(())
    }
}
