//! Puts values into Secrets Manager, under a stack's own prefix.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use aws_config::Region;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::{ProvideErrorMetadata, SdkError};
use stackdrop_aws::AwsCloud;
use stackdrop_backend::describe;
use stackdrop_engine::cloud::Vault;
use stackdrop_model::StackName;

use crate::Exit;
use crate::local_files::read;
use crate::session::Session;
use crate::terminal::{say, say_exactly};

pub async fn put(session: &Session, stack: &StackName, name: &str, file: &Path) -> Result<Exit> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "/_+=.@-".contains(c))
    {
        bail!("a secret's name takes letters, digits and / _ + = . @ -");
    }
    session.announce(stack);
    store(session, &session.installation.region, &stack.secret(name), &from_file(file)?, None)
        .await?;
    say(format!(
        "Stored {}. In the stack's file, write \"{{{{resolve:secretsmanager:{name}}}}}\"",
        stack.secret(name)
    ));
    Ok(Exit::Success)
}

/// The line break that an editor or `echo` adds is no part of a password.
pub fn from_file(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    let text = stackdrop_formats::decode(&bytes)
        .map_err(|_| anyhow!("{} is not UTF-8 text; save it as UTF-8", path.display()))?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

/// Prints a secret output, read with the user's own credentials.
pub async fn reveal(session: &Session, stack: &StackName, name: &str) -> Result<Exit> {
    let status = session.status(stack).await?;
    let secrets = &status.secret_outputs;
    let usual =
        secrets.get("kubeconfig").or(secrets.values().next().filter(|_| secrets.len() == 1));
    let Some(secret) = (if name.is_empty() { usual } else { secrets.get(name) }) else {
        let names = Vec::from_iter(status.secret_outputs.keys().map(String::as_str));
        bail!(
            "name one of the secret outputs of {stack}; it has {}",
            if names.is_empty() { "none".into() } else { names.join(", ") }
        );
    };
    let value = AwsCloud::new(&session.config, session.installation.home()).reveal(secret).await?;
    say_exactly(value.replace("\r\n", "\n").trim_end_matches('\n'));
    Ok(Exit::Success)
}

fn failed<E: ProvideErrorMetadata + std::error::Error + 'static>(
    name: &str,
    error: &SdkError<E>,
) -> anyhow::Error {
    anyhow!("storing the secret {name}: {}", describe(error))
}

/// Makes or updates a secret. One that is already as asked is left alone.
pub async fn store(
    session: &Session,
    region: &str,
    name: &str,
    value: &str,
    kms_key: Option<&str>,
) -> Result<()> {
    if value.is_empty() {
        bail!("the value for {name} is empty; give it in a file, or on standard input");
    }
    let client =
        Client::new(&session.config.to_builder().region(Region::new(region.to_owned())).build());
    let key = kms_key.map(str::to_owned);
    let existing = match client.describe_secret().secret_id(name).send().await {
        Ok(existing) => existing,
        Err(error) if error.code() == Some("ResourceNotFoundException") => {
            let created = client
                .create_secret()
                .name(name)
                .secret_string(value)
                .set_kms_key_id(key)
                .send()
                .await;
            return created.map(drop).map_err(|error| failed(name, &error));
        }
        Err(error) => return Err(failed(name, &error)),
    };
    if existing.deleted_date().is_some() {
        client
            .restore_secret()
            .secret_id(name)
            .send()
            .await
            .map_err(|error| failed(name, &error))?;
    }
    // Whoever may write a secret need not be allowed to read it.
    let stored = client
        .get_secret_value()
        .secret_id(name)
        .send()
        .await
        .ok()
        .and_then(|reply| reply.secret_string);
    if stored.as_deref() != Some(value) || (key.is_some() && existing.kms_key_id != key) {
        client
            .update_secret()
            .secret_id(name)
            .secret_string(value)
            .set_kms_key_id(key)
            .send()
            .await
            .map_err(|error| failed(name, &error))?;
    }
    Ok(())
}
