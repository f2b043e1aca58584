//! `apply`: secrets to Secrets Manager, companions and the file to the bucket, then follow the run.

use anyhow::{Result, anyhow};
use stackdrop_engine::ports::Objects;
use stackdrop_engine::reader::companion_key;
use stackdrop_model::status::Status;

use crate::arguments::FileOptions;
use crate::follow::{Consent, Following};
use crate::local_files::{StackFile, read};
use crate::session::Session;
use crate::{Exit, secrets};

pub async fn apply(session: &Session, options: &FileOptions, yes: bool) -> Result<Exit> {
    let (stack, file) = StackFile::open(options)?;
    let errors = file.errors().await?;
    if !errors.is_empty() {
        file.report(&errors);
        return Ok(Exit::Failure);
    }
    session.announce(&stack);
    let before: Status = session.document(&stack.status_key()).await?.unwrap_or_default();
    let key = before.source.as_deref().unwrap_or(file.default_key());

    let attachments = stackdrop_formats::attachments(&file.bytes);
    // A key file that is not here may be in Secrets Manager already. If not, the status says so.
    for secret in attachments.secrets.iter().filter(|secret| file.beside(&secret.path).exists()) {
        let value = read(&file.beside(&secret.path))?;
        secrets::store(
            session,
            &secret.region,
            &stack.secret(&secret.name),
            &value,
            Some(&secret.kms_key),
        )
        .await?;
    }
    for path in &attachments.companions {
        let (key, bytes) = (
            companion_key(key, path).map_err(|problem| anyhow!(problem))?,
            read(&file.beside(path))?,
        );
        if session.bucket.get(&key, None).await?.as_ref() != Some(&bytes) {
            session.upload(&key, bytes).await?;
        }
    }
    let version = session.upload(key, file.bytes.clone()).await?;
    let following = Following {
        session,
        stack: &stack,
        request: &version,
        consent: Consent::Ordinary { yes },
        file: Some(&file),
    };
    following.to_the_end(&before).await
}
