//! The host's boot script, and the objects that it fetches.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use stackdrop_model::names::{digest, fingerprint};
use stackdrop_model::value::{join, output};

use super::attached::Pinned;
use super::builder::Builder;
use super::facts::KeySecret;

const BOOT_SCRIPT: &str = include_str!("boot.sh");
const KEY_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// An object that the host fetches as it boots.
pub struct Download {
    pub id: &'static str,
    /// The boot script's variable for its URL.
    variable: &'static str,
    pub key: String,
}

impl Builder<'_> {
    pub fn downloads(&mut self) -> Vec<Download> {
        let (service, facts) = (self.service, self.facts);
        let secrets: serde_json::Map<_, _> = facts
            .secrets
            .iter()
            .map(|KeySecret { role, region, name }| {
                ((*role).to_owned(), json!({"region": region, "secret": name}))
            })
            .collect();
        let config = json!({
            "clusterID": self.id,
            "name": service.name,
            "version": service.version,
            "region": service.region.value,
            "projectID": service.project,
            "adminIdentityARNs": service.admins,
            "databaseEncryptionKeyARN": facts.keys[&service.database_key.value],
            "serviceAccountKeys": secrets,
        });
        let config = format!("{config:#}\n");
        let mut downloads = vec![self.download(
            "host-config",
            "CONFIG_URL",
            &digest(&config),
            json!({"content": config}),
        )];
        let companions = [
            ("host-proxy", "PROXY_URL", &self.attached.proxy),
            ("host-script", "SCRIPT_URL", &self.attached.script),
        ];
        for (id, variable, pinned) in companions {
            if let Some(Pinned { source, hash }) = pinned {
                let source = json!({"region": self.home.region, "bucket": self.home.bucket, "key": source.key, "version": source.version});
                downloads.push(self.download(id, variable, hash, json!({"source": source})));
            }
        }
        downloads
    }

    fn download(
        &mut self,
        id: &'static str,
        variable: &'static str,
        hash: &str,
        mut fields: Value,
    ) -> Download {
        let kms_key = &self.facts.keys[&self.service.config_key.value];
        let key =
            format!("bootstrap/{}/{}", self.stack, fingerprint(&(&self.id, id, hash, kms_key), 32));
        fields["bucket"] = match self.facts.bucket == self.home.bucket {
            true => json!(self.home.bucket),
            false => self.add_untagged(
                "bootstrap-bucket",
                "s3/SharedBucket",
                json!({"bucket": self.facts.bucket}),
            ),
        };
        (fields["key"], fields["kmsKeyId"], fields["sourceHash"]) =
            (json!(key), json!(kms_key), json!(hash));
        self.add_untagged(id, "s3/Object", fields);
        Download { id, variable, key }
    }

    pub fn boot_script(&self, downloads: &[Download]) -> Value {
        let region = self.service.region.as_str();
        let domain =
            if self.home.partition == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
        let url = |key| {
            format!(
                "https://s3.{region}.{domain}/{}/{}",
                self.facts.bucket,
                utf8_percent_encode(key, KEY_IN_URL)
            )
        };
        let mut variables = vec![("REGION", region.to_owned()), ("AWS_DOMAIN", domain.to_owned())];
        variables.extend(downloads.iter().map(|download| (download.variable, url(&download.key))));
        variables.extend(self.service.mirror.clone().map(|mirror| ("MIRROR", mirror)));
        let assignments: String = variables
            .iter()
            .map(|(name, value)| {
                format!("{name}={}\n", shlex::try_quote(value).unwrap_or_default())
            })
            .collect();
        let (shebang, body) = BOOT_SCRIPT.split_once('\n').unwrap_or_default();
        join([
            json!(format!("{shebang}\n{assignments}VOLUME_ID=")),
            output("data-volume", "id"),
            json!(format!("\n{body}")),
        ])
    }
}
