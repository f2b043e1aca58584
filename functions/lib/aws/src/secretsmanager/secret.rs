//! `secretsmanager/Secret`: a secret that `apply` gave to a stack. A run only makes one of its
//! versions current, or deletes it with its stack.

use super::{CURRENT_STAGE, current_version, describe, retire};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Secret {
    version: Option<String>,
    kms_key_id: Option<String>,
}

#[async_trait]
impl Kind<Aws> for Secret {
    const SCHEMA: Schema = Schema {
        tagged: false,
        computed: &["version", "kmsKeyId"],
        ..Schema::new("secretsmanager/Secret", Identity::Name)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            Ok(describe(aws, id_of(subject)).await?.map(|secret| {
                let spec =
                    Self { version: Some(current_version(&secret)), kms_key_id: secret.kms_key_id };
                Live::new(subject.physical_id.as_deref(), spec, Tags::new())
            }))
        })
        .await
    }

    async fn create(_: &Aws, _: &Subject<Self>) -> Result<Created> {
        Err(Fault::refused(
            "a secret's value never passes through a run; use `stackdrop secret put`",
        )
        .into())
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, update: &Update<Self>) -> Result {
        if spec.version.is_some() && spec.version != update.live.version {
            let call = aws
                .secrets()
                .update_secret_version_stage()
                .secret_id(name)
                .version_stage(CURRENT_STAGE);
            call.set_move_to_version_id(spec.version.clone())
                .set_remove_from_version_id(update.live.version.clone())
                .send()
                .await?;
        }
        // Second, since only the current version and its neighbours are encrypted again.
        if update.touches(&["kmsKeyId"]) {
            aws.secrets()
                .update_secret()
                .secret_id(name)
                .kms_key_id(owned(spec.kms_key_id.as_deref()))
                .send()
                .await?;
        }
        Ok(())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        retire(aws, name).await
    }
}
