//! `ssm/Parameter`, for text that is not secret.

use aws_sdk_ssm::types::{
    ParameterTier, ParameterType, ResourceTypeForTagging::Parameter as PARAMETER, Tag,
};

use crate::kind::*;

const LONGEST_VALUE: usize = 8 * 1024;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Parameter {
    name: String,
    value: String,
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    tags.iter()
        .map(|(key, value)| Ok(Tag::builder().key(key).value(value).build()?))
        .collect::<Result<_>>()
        .map(Some)
}

impl Parameter {
    async fn put(&self, aws: &Aws, tags: Option<Vec<Tag>>) -> Result {
        // The tier that is charged for is used only for a value over 4 KB.
        let call = aws
            .ssm()
            .put_parameter()
            .name(&self.name)
            .value(&self.value)
            .r#type(ParameterType::String)
            .tier(ParameterTier::IntelligentTiering);
        call.overwrite(tags.is_none()).set_tags(tags).send().await?;
        Ok(())
    }
}

#[async_trait]
impl Kind<Aws> for Parameter {
    const SCHEMA: Schema = Schema {
        replaces: &["name"],
        unique: &["name"],
        loose: &["value"],
        pace: Pace::new(3, 3.0),
        terraform: Some("aws_ssm_parameter"),
        ..Schema::new("ssm/Parameter", Identity::Name)
    };

    fn check(&self) -> Result<(), String> {
        require(
            self.value.len() <= LONGEST_VALUE,
            "its value is over the 8 KB that a Systems Manager parameter holds; shorten it",
        )
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let name = &subject.spec.name;
            let reply = aws.ssm().get_parameter().name(name).send().await.or_absent()?;
            let Some(live) = reply.and_then(|reply| reply.parameter) else { return Ok(None) };
            let tags = aws
                .ssm()
                .list_tags_for_resource()
                .resource_type(PARAMETER)
                .resource_id(name)
                .send()
                .await?;
            let tags =
                tags.tag_list().iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect();
            Ok(Some(
                Live::new(
                    Some(name),
                    Self { name: name.clone(), value: owned(live.value()) },
                    tags,
                )
                .output("arn", live.arn()),
            ))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        spec.put(aws, tag_list(tags)?).await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, _: &str, spec: &Self, _: &Update<Self>) -> Result {
        spec.put(aws, None).await
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            let call =
                aws.ssm().remove_tags_from_resource().resource_type(PARAMETER).resource_id(name);
            call.set_tag_keys(Some(retag.remove.clone())).send().await?;
        }
        if !retag.set.is_empty() {
            aws.ssm()
                .add_tags_to_resource()
                .resource_type(PARAMETER)
                .resource_id(name)
                .set_tags(tag_list(&retag.set)?)
                .send()
                .await?;
        }
        Ok(())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.ssm().delete_parameter().name(name).send().await?;
        Ok(())
    }
}
