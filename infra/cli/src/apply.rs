//! `apply`: secrets to Secrets Manager, companions and the file to the bucket, then follow the run.

use anyhow::{Result, anyhow};
use stackdrop_engine::ports::{Objects, Precondition};
use stackdrop_engine::reader::companion_key;
use stackdrop_model::StackName;
use stackdrop_model::plan::Action;
use stackdrop_model::status::Status;

use crate::arguments::FileOptions;
use crate::follow::{Consent, Following};
use crate::local_files::{StackFile, read};
use crate::plan::{Aim, preview};
use crate::session::Session;
use crate::terminal::warn;
use crate::{Exit, secrets};

pub async fn apply(
    session: &Session,
    options: &FileOptions,
    yes: bool,
    adopt: bool,
) -> Result<Exit> {
    let (stack, file, parsed) = StackFile::open(options)?;
    let before: Status = session.document(&stack.status_key()).await?.unwrap_or_default();
    let errors = file.errors(&parsed, before.revision > 0).await?;
    file.report(&errors);
    if !errors.is_empty() || (adopt && !only_adopts(session, &stack, &file).await?) {
        return Ok(Exit::Failure);
    }
    session.announce(&stack);
    let (new_version, mut has_new_secrets) = (uuid::Uuid::new_v4().to_string(), false);
    for secret in secrets::given_with(session, &stack, &file)? {
        has_new_secrets |= secret.store(session, Some(&new_version)).await?;
    }
    let key = before.source.as_deref().unwrap_or(file.default_key());
    for path in &file.attachments.companions {
        let (key, bytes) = (
            companion_key(key, path).map_err(|problem| anyhow!(problem))?,
            read(&file.beside(path))?,
        );
        if session.bucket.get(&key, None).await?.as_ref() != Some(&bytes) {
            session.upload(&key, bytes).await?;
        }
    }
    let new_secrets = has_new_secrets.then_some(new_version.as_str());
    let version =
        session.bucket.write(key, file.bytes.clone(), Precondition::None, new_secrets).await?;
    let following = Following {
        session,
        stack: &stack,
        request: &version,
        consent: Consent::Ordinary { yes },
        file: Some(&file),
    };
    following.to_the_end(&before).await
}

/// Reports whatever would be created or replaced. Connection secrets are ours to write, so they do not count.
async fn only_adopts(session: &Session, stack: &StackName, file: &StackFile) -> Result<bool> {
    let Some(preview) = preview(session, stack, Aim::File(file)).await? else { return Ok(false) };
    let plan = &preview.plan;
    let made = plan.changes.iter().filter(|change| {
        matches!(change.action, Action::Create | Action::Replace)
            && !change.kind.starts_with("secretsmanager/")
    });
    let errors: Vec<_> = made.map(|change| {
        let why = change.because.as_deref().unwrap_or("nothing that exists answers to it; give it the annotation crossplane.io/external-name");
        plan.deployment.blueprint.blame(&change.id, "", &format!("--adopt forbids making it: {why}"))
    }).collect();
    file.report(&errors);
    if !errors.is_empty() {
        warn("Nothing was uploaded.");
    }
    Ok(errors.is_empty())
}
