//! Puts values into Secrets Manager, under a stack's own prefix.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use aws_config::Region;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::{ProvideErrorMetadata, SdkError};
use stackdrop_aws::{AwsCloud, current_version};
use stackdrop_backend::describe;
use stackdrop_engine::cloud::Vault;
use stackdrop_formats::lookup::PENDING_STAGE;
use stackdrop_model::StackName;

use crate::Exit;
use crate::local_files::{StackFile, read};
use crate::session::Session;
use crate::terminal::{say, say_exactly};

pub async fn put(session: &Session, stack: &StackName, name: &str, file: &Path) -> Result<Exit> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "/_+=.@-".contains(c))
    {
        bail!("a secret's name takes letters, digits and / _ + = . @ -");
    }
    session.announce(stack);
    let value = from_file(file)?;
    Given::at_home(session, stack.secret(name), value).store(session, None).await?;
    say(format!(
        "Stored {}. What uses it gets the value with the stack's next upload. In the stack's file, write \"{{{{resolve:secretsmanager:{name}}}}}\"",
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

/// The secrets that come with a stack's file.
pub fn given_with(session: &Session, stack: &StackName, file: &StackFile) -> Result<Vec<Given>> {
    let in_the_file = file.secrets.iter();
    let mut given = Vec::from_iter(
        in_the_file.map(|(name, value)| Given::at_home(session, stack.secret(name), value.clone())),
    );
    // A key file that is not here may be in Secrets Manager already. If not, the status says so.
    for key in file.attachments.secrets.iter().filter(|key| file.beside(&key.path).exists()) {
        given.push(Given {
            region: key.region.clone(),
            name: stack.secret(&key.name),
            value: from_file(&file.beside(&key.path))?,
            kms_key: Some(key.kms_key.clone()),
        });
    }
    Ok(given)
}

/// A value for a secret.
pub struct Given {
    region: String,
    pub name: String,
    value: String,
    kms_key: Option<String>,
}

/// How a secret stands beside the value that is given for it.
#[derive(PartialEq)]
pub enum Standing {
    Absent,
    /// It is waiting out its recovery window.
    Deleted,
    Same,
    /// Or they could not be compared.
    Different,
}

impl Given {
    fn at_home(session: &Session, name: String, value: String) -> Self {
        Self { region: session.installation.region.clone(), name, value, kms_key: None }
    }

    fn client(&self, session: &Session) -> Client {
        Client::new(&session.config.to_builder().region(Region::new(self.region.clone())).build())
    }

    fn failed<E: ProvideErrorMetadata + std::error::Error + 'static>(
        &self,
        error: &SdkError<E>,
    ) -> anyhow::Error {
        anyhow!(
            "storing the secret {}: {}",
            self.name,
            describe(error).replace(&self.value, "(secret)")
        )
    }

    pub async fn standing(&self, session: &Session) -> Result<Standing> {
        if self.value.is_empty() {
            bail!("the value for {} is empty; give it in a file, or on standard input", self.name);
        }
        let client = self.client(session);
        let existing = match client.describe_secret().secret_id(&self.name).send().await {
            Ok(existing) if existing.deleted_date().is_some() => return Ok(Standing::Deleted),
            Ok(existing) => existing,
            Err(error) if error.code() == Some("ResourceNotFoundException") => {
                return Ok(Standing::Absent);
            }
            Err(error) => return Err(self.failed(&error)),
        };
        let has_value = match client.get_secret_value().secret_id(&self.name).send().await {
            Ok(stored) => stored.secret_string() == Some(&self.value),
            // Whoever may write a secret need not be allowed to read it. Writing the current version
            // again changes nothing, and is accepted only if the value is the same.
            Err(_) => {
                let call =
                    client.put_secret_value().secret_id(&self.name).secret_string(&self.value);
                let current = current_version(&existing);
                !current.is_empty() && call.client_request_token(current).send().await.is_ok()
            }
        };
        let is_same = has_value && (self.kms_key.is_none() || existing.kms_key_id == self.kms_key);
        Ok(if is_same { Standing::Same } else { Standing::Different })
    }

    /// With `pending`, a secret that exists keeps its value, and gets the new one under that version
    /// id for a run to make current. Returns whether it did.
    pub async fn store(&self, session: &Session, pending: Option<&str>) -> Result<bool> {
        let (client, name) = (self.client(session), &self.name);
        match self.standing(session).await? {
            Standing::Same => return Ok(false),
            Standing::Absent => {
                let call = client.create_secret().name(name).secret_string(&self.value);
                call.set_kms_key_id(self.kms_key.clone())
                    .send()
                    .await
                    .map_err(|error| self.failed(&error))?;
                return Ok(false);
            }
            Standing::Deleted => {
                client
                    .restore_secret()
                    .secret_id(name)
                    .send()
                    .await
                    .map_err(|error| self.failed(&error))?;
            }
            Standing::Different => {}
        }
        let mut call = client.put_secret_value().secret_id(name).secret_string(&self.value);
        if let Some(version) = pending {
            call = call.client_request_token(version).version_stages(PENDING_STAGE);
        }
        call.send().await.map_err(|error| self.failed(&error))?;
        Ok(pending.is_some())
    }
}
