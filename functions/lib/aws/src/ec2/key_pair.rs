//! `ec2/KeyPair`

use aws_sdk_ec2::primitives::Blob;
use aws_sdk_ec2::types::ResourceType;
use stackdrop_model::record::UNIQUE_ID;

use super::{filters, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct KeyPair {
    key_name: String,
    public_key: String,
}

#[async_trait]
impl Kind<Aws> for KeyPair {
    const SCHEMA: Schema = Schema {
        replaces: &["keyName", "publicKey"],
        unread: &["publicKey"],
        unique: &["keyName"],
        manifest: Some(Manifest::new(1, Naming::Field("keyName"))),
        terraform: Some("aws_key_pair"),
        ..Schema::new("ec2/KeyPair", Identity::Name)
    };

    fn tidy(&mut self) {
        self.public_key = self.public_key.trim().to_owned();
    }

    fn check(&self) -> Result<(), String> {
        let starts = ["ssh-rsa ", "ssh-ed25519 ", "---- BEGIN SSH2 PUBLIC KEY", "MII"];
        let is_key = starts.iter().any(|start| self.public_key.starts_with(start));
        require(
            is_key || self.public_key.is_empty(),
            "publicKey must be an RSA or ED25519 public key, such as `ssh-ed25519 AAAA…`; EC2 imports no other",
        )
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.key_name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let names =
            filters("key-name", subjects.iter().map(|subject| subject.spec.key_name.as_str()));
        let replies = each(names, |filter| async {
            Ok(aws.ec2().describe_key_pairs().filters(filter).send().await?)
        })
        .await?;
        let live = replies.iter().flat_map(|reply| reply.key_pairs()).map(|pair| {
            let spec = Self { key_name: owned(pair.key_name()), ..Self::default() };
            Live::new(pair.key_name(), spec, read_tags(pair.tags()))
                .output(UNIQUE_ID, pair.key_pair_id())
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = aws
            .ec2()
            .import_key_pair()
            .key_name(&spec.key_name)
            .public_key_material(Blob::new(spec.public_key.as_bytes()));
        created(
            call.tag_specifications(tagged(ResourceType::KeyPair, tags)).send().await?.key_name(),
        )
    }

    /// Tags go on the pair's id, while everything else knows it by name.
    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        let reply = aws.ec2().describe_key_pairs().key_names(name).send().await?;
        super::retag(
            aws,
            &[given(reply.key_pairs().first().and_then(|pair| pair.key_pair_id()))?],
            retag,
        )
        .await
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.ec2().delete_key_pair().key_name(name).send().await?;
        Ok(())
    }
}
