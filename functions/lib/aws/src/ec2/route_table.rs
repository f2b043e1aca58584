//! `ec2/RouteTable`

use aws_sdk_ec2::types::ResourceType;

use super::{by_id_or_token, read_tags, route, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct RouteTable {
    vpc_id: String,
}

#[async_trait]
impl Kind<Aws> for RouteTable {
    const SCHEMA: Schema = Schema {
        replaces: &["vpcId"],
        retags_together: true,
        manifest: Some(Manifest::new(1, Naming::Assigned).referring(&[("vpcId", "ec2/VPC", "id")])),
        terraform: Some("aws_route_table"),
        ..Schema::new("ec2/RouteTable", Identity::Token)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let tables =
            describe!(aws, describe_route_tables, by_id_or_token("route-table-id", subjects));
        let live = tables.iter().map(|table| Live {
            children: route::routes_of(table).map(Live::into_child).collect(),
            ..Live::new(
                table.route_table_id(),
                Self { vpc_id: owned(table.vpc_id()) },
                read_tags(table.tags()),
            )
        });
        Ok(live.collect())
    }

    async fn create(
        aws: &Aws,
        Subject { spec, tags, token, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let call = aws.ec2().create_route_table().client_token(token).vpc_id(&spec.vpc_id);
        let reply = call.tag_specifications(tagged(ResourceType::RouteTable, tags)).send().await?;
        created(reply.route_table().and_then(|table| table.route_table_id()))
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        aws.ec2().delete_route_table().route_table_id(id).send().await?;
        Ok(())
    }
}
