//! `secretsmanager/DerivedSecret`: a resource's connection details, or a password that we make up.

use std::collections::BTreeMap;

use stackdrop_model::names::fingerprint;
use stackdrop_model::record::UNIQUE_ID;
use stackdrop_model::value::to_json;

use super::{current_version, describe, erase, retire, reveal, tag_list, tags_of, without};
use crate::kind::*;

const HASH_LENGTH: usize = 16;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct DerivedSecret {
    name: String,
    /// The secret is a JSON object of these two.
    values: BTreeMap<String, String>,
    secrets: BTreeMap<String, SecretRef>,
    /// The secret is a random password instead.
    generated: bool,
    /// Starts the id of each version that we write, so that a check can tell an overwrite without
    /// reading the secret. It covers no secret value.
    content: Option<String>,
}

impl DerivedSecret {
    async fn value(&self, aws: &Aws) -> Result<String> {
        if self.generated {
            let reply = aws
                .secrets()
                .get_random_password()
                .password_length(30)
                .exclude_punctuation(true)
                .send()
                .await?;
            return given(reply.random_password);
        }
        let mut details = self.values.clone();
        for (key, secret) in &self.secrets {
            details.insert(key.clone(), reveal(aws, secret).await?);
        }
        Ok(to_json(&details))
    }

    fn new_version(&self) -> String {
        format!("{}{}", owned(self.content.as_deref()), uuid::Uuid::new_v4().simple())
    }
}

#[async_trait]
impl Kind<Aws> for DerivedSecret {
    const SCHEMA: Schema = Schema {
        data: Data::Store,
        data_if: Some("generated"),
        address: Some("{name}"),
        global: true,
        replaces: &["name"],
        uncompared: &["values", "secrets", "generated"],
        computed: &["content"],
        unique: &["name"],
        loose: &["values", "secrets"],
        awaits_ready: &["values"],
        terraform: Some("aws_secretsmanager_secret"),
        ..Schema::new("secretsmanager/DerivedSecret", Identity::Name)
    };

    fn tidy(&mut self) {
        if !self.values.is_empty() {
            self.content = Some(fingerprint(&(&self.values, &self.secrets), HASH_LENGTH));
        }
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let name = &subject.spec.name;
            Ok(describe(aws, name).await?.map(|secret| {
                let content = Some(current_version(&secret).chars().take(HASH_LENGTH).collect());
                let spec = Self { name: name.clone(), content, ..Self::default() };
                Live::new(Some(name), spec, tags_of(&secret)).output(UNIQUE_ID, secret.arn())
            }))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call =
            aws.secrets().create_secret().name(&spec.name).client_request_token(spec.new_version());
        let value = spec.value(aws).await?;
        match without(call.secret_string(&value).set_tags(tag_list(tags)).send().await, &value) {
            // An earlier password holds the name until its recovery window ends. It becomes the previous version.
            Err(AwsError(fault)) if spec.generated && fault.kind == FaultKind::InUse => {
                aws.secrets().restore_secret().secret_id(&spec.name).send().await?;
                Self::update(aws, &spec.name, spec, &Update::default()).await?;
                Self::retag(aws, &spec.name, &Retag { set: tags.clone(), remove: Vec::new() })
                    .await?;
            }
            outcome => outcome?,
        }
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, _: &Update<Self>) -> Result {
        let call = aws
            .secrets()
            .put_secret_value()
            .secret_id(name)
            .client_request_token(spec.new_version());
        let value = spec.value(aws).await?;
        without(call.secret_string(&value).send().await, &value)
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            aws.secrets()
                .untag_resource()
                .secret_id(name)
                .set_tag_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.secrets()
                .tag_resource()
                .secret_id(name)
                .set_tags(tag_list(&retag.set))
                .send()
                .await?;
        }
        Ok(())
    }

    /// A password has a recovery window, and stays with any database that is kept.
    async fn contents(_: &Aws, _: &Subject<Self>) -> Result<Option<String>> {
        Ok(None)
    }

    async fn delete(aws: &Aws, name: &str, spec: &Self) -> Result {
        // Connection details can be written again. A password may still open a final snapshot.
        if spec.generated { retire(aws, name).await } else { erase(aws, name).await }
    }
}
