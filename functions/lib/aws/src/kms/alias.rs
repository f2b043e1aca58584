//! `kms/Alias`

use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Alias {
    name: String,
    target_key_id: String,
}

#[async_trait]
impl Kind<Aws> for Alias {
    // It has no tags to show whose it is. As a child of its own name, it is looked for by every
    // plan that would create it, and refused if it is there.
    const SCHEMA: Schema = Schema {
        replaces: &["name"],
        pace: Pace::new(5, 4.0),
        manifest: Some(Manifest {
            keys: &["targetKeyId"],
            ..Manifest::new(1, Naming::Field("name")).referring(&[("targetKeyId", "kms/Key", "id")])
        }),
        terraform: Some("aws_kms_alias"),
        ..Schema::child("kms/Alias", "name")
    };

    fn tidy(&mut self) {
        self.name = format!("alias/{}", self.name.strip_prefix("alias/").unwrap_or(&self.name));
        if let Some((_, id)) = self.target_key_id.rsplit_once(":key/") {
            self.target_key_id = id.to_owned();
        }
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, _: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let aliases =
            aws.kms().list_aliases().into_paginator().items().send().try_collect().await?;
        let live = aliases.iter().map(|alias| {
            let spec = Self {
                name: owned(alias.alias_name()),
                target_key_id: owned(alias.target_key_id()),
            };
            let key = aws.arn("kms", &format!("key/{}", spec.target_key_id));
            Live::new(alias.alias_name(), spec, Tags::new())
                .output("arn", alias.alias_arn())
                .output("targetKeyArn", Some(&key))
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        aws.kms()
            .create_alias()
            .alias_name(&spec.name)
            .target_key_id(&spec.target_key_id)
            .send()
            .await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, _: &Update<Self>) -> Result {
        aws.kms().update_alias().alias_name(name).target_key_id(&spec.target_key_id).send().await?;
        Ok(())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.kms().delete_alias().alias_name(name).send().await?;
        Ok(())
    }
}
