//! `resourcegroups/Group`, of the resources that have certain tags.

use aws_sdk_resourcegroups::types::{QueryType, ResourceQuery};

use crate::kind::*;
use crate::policy::Policy;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Group {
    name: String,
    resource_query: Query,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Query {
    query: Policy,
}

impl Group {
    fn query(&self) -> Result<ResourceQuery> {
        Ok(ResourceQuery::builder()
            .r#type(QueryType::TagFilters10)
            .query(self.resource_query.query.text())
            .build()?)
    }
}

async fn arn_of(aws: &Aws, name: &str) -> Result<Option<String>> {
    let reply = aws.resource_groups().get_group().group(name).send().await.or_absent()?;
    Ok(reply.and_then(|reply| reply.group).map(|group| group.group_arn))
}

#[async_trait]
impl Kind<Aws> for Group {
    const SCHEMA: Schema = Schema {
        replaces: &["name"],
        unique: &["name"],
        pace: Pace::new(5, 2.0),
        terraform: Some("aws_resourcegroups_group"),
        ..Schema::new("resourcegroups/Group", Identity::Name)
    };

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let (client, name) = (aws.resource_groups(), &subject.spec.name);
            let Some(arn) = arn_of(aws, name).await? else { return Ok(None) };
            let (query, tags) = futures::join!(
                client.get_group_query().group(name).send(),
                client.get_tags().arn(&arn).send()
            );
            let query =
                query?.group_query.and_then(|live| live.resource_query).map(|live| live.query);
            let spec = Self {
                name: name.clone(),
                resource_query: Query { query: query.unwrap_or_default().into() },
            };
            Ok(Some(Live::new(Some(name), spec, take(&tags?.tags)).output("arn", Some(&arn))))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        aws.resource_groups()
            .create_group()
            .name(&spec.name)
            .resource_query(spec.query()?)
            .set_tags(tags.put())
            .send()
            .await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, _: &Update<Self>) -> Result {
        aws.resource_groups()
            .update_group_query()
            .group(name)
            .resource_query(spec.query()?)
            .send()
            .await?;
        Ok(())
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        let arn = given(arn_of(aws, name).await?)?;
        if !retag.remove.is_empty() {
            aws.resource_groups()
                .untag()
                .arn(&arn)
                .set_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.resource_groups().tag().arn(&arn).set_tags(retag.set.put()).send().await?;
        }
        Ok(())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.resource_groups().delete_group().group(name).send().await?;
        Ok(())
    }
}
