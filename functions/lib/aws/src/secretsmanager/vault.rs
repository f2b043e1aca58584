//! Secrets' values: fetched for the call that sends them, and kept for other clouds' kinds.

use stackdrop_engine::cloud::Vault;

use super::{describe, erase, tag_list, tags_of, without};
use crate::AwsCloud;
use crate::kind::*;

pub async fn reveal(aws: &Aws, secret: &SecretRef) -> Result<String> {
    let home = aws.installation(&aws.home.region);
    let value = match secret {
        // The current version may be one that no plan has shown yet.
        SecretRef::Stored { name, version } => {
            let call = home.secrets().get_secret_value().secret_id(name);
            let reply = call.set_version_id(version.clone()).send().await.or_absent()?;
            reply.and_then(|reply| reply.secret_string).ok_or_else(|| match version {
                Some(version) => format!("there is no secret {name} with the version {version}; restore it, or store it again and upload the file"),
                None => format!("there is no secret {name}; make or restore it, then retry"),
            })
        }
        SecretRef::Written { key, version, at, pointer } => {
            let bytes = crate::s3::object::fetch(&home, &aws.home.bucket, key, version).await?;
            stackdrop_formats::text_at(&bytes, *at, pointer.as_deref())
                .ok_or_else(|| format!("{key} has no value at line {}; upload it again", at.line))
        }
    };
    Ok(value.map_err(Fault::refused)?)
}

#[async_trait]
impl Vault for AwsCloud {
    async fn reveal(&self, secret: &SecretRef) -> Result<String, Fault> {
        Ok(reveal(&self.regions.for_reads(&self.home.region), secret).await?)
    }

    async fn tags_of(&self, name: &str) -> Result<Option<Tags>, Fault> {
        Ok(describe(&self.regions.for_reads(&self.home.region), name).await?.as_ref().map(tags_of))
    }

    async fn create(&self, name: &str, value: &str, tags: &Tags) -> Result<(), Fault> {
        let call = self.regions.for_writes(&self.home.region).secrets().create_secret();
        let outcome = call.name(name).secret_string(value).set_tags(tag_list(tags)).send().await;
        Ok(without(outcome, value)?)
    }

    async fn erase(&self, name: &str) -> Result<(), Fault> {
        Ok(erase(&self.regions.for_writes(&self.home.region), name).await?)
    }
}
