//! `rds/SubnetGroup`

use std::collections::BTreeSet;

use super::{WRITES, read_tags, tag_list};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SubnetGroup {
    name: String,
    description: Option<String>,
    subnet_ids: BTreeSet<String>,
}

#[async_trait]
impl Kind<Aws> for SubnetGroup {
    const SCHEMA: Schema = Schema {
        detachable: &[("subnetIds", 2)],
        replaces: &["name"],
        unique: &["name"],
        pace: WRITES,
        manifest: Some(Manifest::new(1, Naming::Field("name")).referring(&[(
            "subnetIds",
            "ec2/Subnet",
            "id",
        )])),
        terraform: Some("aws_db_subnet_group"),
        ..Schema::new("rds/SubnetGroup", Identity::Name)
    };

    fn tidy(&mut self) {
        self.name.make_ascii_lowercase();
        self.description.get_or_insert_with(|| "Managed by stackdrop".into());
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let name = &subject.spec.name;
            let reply = aws
                .rds()
                .describe_db_subnet_groups()
                .db_subnet_group_name(name)
                .send()
                .await
                .or_absent()?;
            let Some(group) = reply.and_then(|reply| reply.db_subnet_groups?.pop()) else {
                return Ok(None);
            };
            let tags = aws
                .rds()
                .list_tags_for_resource()
                .set_resource_name(group.db_subnet_group_arn.clone())
                .send()
                .await?;
            let spec = Self {
                name: name.clone(),
                description: take(&group.db_subnet_group_description),
                subnet_ids: group
                    .subnets()
                    .iter()
                    .map(|subnet| owned(subnet.subnet_identifier()))
                    .collect(),
            };
            Ok(Some(
                Live::new(Some(name), spec, read_tags(tags.tag_list()))
                    .output("arn", group.db_subnet_group_arn()),
            ))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        aws.rds()
            .create_db_subnet_group()
            .db_subnet_group_name(&spec.name)
            .set_db_subnet_group_description(spec.description.clone())
            .set_subnet_ids(spec.subnet_ids.put())
            .set_tags(tag_list(tags))
            .send()
            .await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, _: &Update<Self>) -> Result {
        aws.rds()
            .modify_db_subnet_group()
            .db_subnet_group_name(name)
            .set_db_subnet_group_description(spec.description.clone())
            .set_subnet_ids(spec.subnet_ids.put())
            .send()
            .await?;
        Ok(())
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        super::retag(aws, &aws.arn("rds", &format!("subgrp:{name}")), retag).await
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.rds().delete_db_subnet_group().db_subnet_group_name(name).send().await?;
        Ok(())
    }
}
