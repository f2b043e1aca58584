//! `secretsmanager/Secret`: a secret that `apply` gave to a stack, and that goes with it.

use super::describe;
use crate::kind::*;

/// The shortest that AWS allows. The user may have no other copy.
const RECOVERY_DAYS: i64 = 7;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Secret {}

#[async_trait]
impl Kind<Aws> for Secret {
    const SCHEMA: Schema =
        Schema { tagged: false, ..Schema::new("secretsmanager/Secret", Identity::Name) };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            Ok(describe(aws, id_of(subject))
                .await?
                .map(|_| Live::new(subject.physical_id.as_deref(), Self {}, Tags::new())))
        })
        .await
    }

    async fn create(_: &Aws, _: &Subject<Self>) -> Result<Created> {
        Err(Fault::refused(
            "a secret's value never passes through a run; use `stackdrop secret put`",
        )
        .into())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.secrets()
            .delete_secret()
            .secret_id(name)
            .recovery_window_in_days(RECOVERY_DAYS)
            .send()
            .await?;
        Ok(())
    }
}
