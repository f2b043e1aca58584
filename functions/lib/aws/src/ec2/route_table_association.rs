//! `ec2/RouteTableAssociation`

use async_trait::async_trait;
use aws_sdk_ec2::types::RouteTableAssociationStateCode as State;
use serde::{Deserialize, Serialize};

use super::filters;
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Association {
    subnet_id: String,
    route_table_id: String,
}

#[async_trait]
impl Kind for Association {
    const SCHEMA: Schema = Schema {
        tagged: false,
        replaces: &["subnetId"],
        ..Schema::new("ec2/RouteTableAssociation", Identity::Child)
    };

    fn natural_key(&self) -> Option<String> {
        Some(self.subnet_id.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let subnets = filters(
            "association.subnet-id",
            subjects.iter().map(|subject| subject.spec.subnet_id.as_str()),
        );
        let tables = describe!(aws, describe_route_tables, subnets);
        let live = tables.iter().flat_map(|table| table.associations()).filter_map(|association| {
            let condition = match association.association_state().and_then(|state| state.state()) {
                Some(State::Disassociated) => return None,
                Some(State::Disassociating) => Condition::Deleting,
                state => pending_if(state == Some(&State::Associating)),
            };
            let spec = Self {
                subnet_id: association.subnet_id.clone()?,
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
                .subnet_id(&spec.subnet_id)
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
