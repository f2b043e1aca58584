//! Where the provider's resources differ from our kinds, and the ids by which it imports them.

use serde_json::Value;
use stackdrop_model::graph::Source;
use stackdrop_model::record::UNIQUE_ID;
use stackdrop_model::{Record, Resource};

use super::Writer;
use super::hcl::{Block, Hcl, code, identifier, text};

/// What an import does not read, and whose change takes a new resource.
pub fn unread_on_import(kind: &str) -> &'static [&'static str] {
    match kind {
        "ec2/KeyPair" => &["public_key"],
        "ec2/Instance" => &["network_interface", "launch_template"],
        _ => &[],
    }
}

pub fn import_id(record: &Record) -> Option<String> {
    let field = |name: &str| record.applied.get(name).and_then(Value::as_str);
    Some(match record.kind.as_str() {
        "ec2/Route" => {
            let destination =
                ["destinationCidrBlock", "destinationIpv6CidrBlock", "destinationPrefixListId"]
                    .into_iter()
                    .find_map(field);
            format!("{}_{}", field("routeTableId")?, destination?)
        }
        "ec2/RouteTableAssociation" => {
            format!("{}/{}", field("subnetId").or(field("gatewayId"))?, field("routeTableId")?)
        }
        "iam/RolePolicy" => format!("{}:{}", field("role")?, field("name")?),
        "iam/RolePolicyAttachment" => format!("{}/{}", field("role")?, field("policyArn")?),
        "rds/Instance" => record.output("identifier")?,
        "s3/BucketACL" => Vec::from_iter(["bucket", "acl"].into_iter().filter_map(field)).join(","),
        "secretsmanager/DerivedSecret" => record.output(UNIQUE_ID)?,
        _ => record.physical_id.clone()?,
    })
}

impl Writer<'_> {
    pub fn adjust(&mut self, block: &mut Block, resource: &Resource, address: &str) {
        let field = |name: &str| resource.fields.get(name).unwrap_or(&Value::Null);
        match resource.kind.as_str() {
            "autoscaling/AutoscalingGroup" => {
                block.take("unpropagated_tags");
                let Some(Hcl::Object(tags)) = block.take("tags") else { return };
                for (key, value) in tags {
                    let is_kept_back = field("unpropagatedTags")
                        .as_array()
                        .is_some_and(|keys| keys.contains(&key.as_str().into()));
                    block.blocks.push(
                        Block::new("tag")
                            .with("key", text(key))
                            .with("value", value)
                            .with("propagate_at_launch", code(!is_kept_back)),
                    );
                }
            }
            "ec2/LaunchTemplate" => {
                let plain = block
                    .take("user_data")
                    .map(|script| Hcl::Call("base64encode", Box::new(script)));
                let script = block.take("user_data_base64").or(plain);
                block.attributes.extend(script.map(|script| ("user_data".into(), script)));
                if block.blocks.extract_if(.., |inner| inner.header.starts_with("elastic_")).count()
                    > 0
                {
                    block.comment = Some("Elastic GPUs and Elastic Inference are left out: AWS has shut them down, and the provider has dropped them.".into());
                }
            }
            "kms/Alias" => {
                let name = field("name").as_str().unwrap_or_default();
                block.take("name");
                block.set(
                    "name",
                    text(format!("alias/{}", name.strip_prefix("alias/").unwrap_or(name))),
                );
            }
            "ssm/Parameter" => block.attributes.extend([
                ("type".into(), text("String")),
                ("tier".into(), text("Intelligent-Tiering")),
            ]),
            "s3/Object" => {
                block.blocks.clear();
                let hash = block
                    .take("source_hash")
                    .map(|hash| Hcl::Object(vec![("source-hash".into(), hash)]));
                block.attributes.extend(hash.map(|hash| ("metadata".into(), hash)));
                if let [Some(key), Some(version)] =
                    ["key", "version"].map(|part| field("source")[part].as_str().map(str::to_owned))
                {
                    let path = format!(
                        "files/{}",
                        identifier(address.rsplit('.').next().unwrap_or_default())
                    );
                    block.set("source", code(format!("\"${{path.module}}/{path}\"")));
                    self.companions.insert(path, Source { key, version });
                }
            }
            "secretsmanager/DerivedSecret" => self.derived_secret(block, resource, address),
            _ => {}
        }
    }

    /// A secret that exists holds its value already.
    fn derived_secret(&mut self, block: &mut Block, resource: &Resource, address: &str) {
        let [values, ..] =
            ["values", "secrets", "generated", "content"].map(|name| block.take(name));
        if self.is_live {
            return;
        }
        let label = address.rsplit('.').next().unwrap_or_default();
        let version =
            Block::new(format!("resource \"aws_secretsmanager_secret_version\" \"{label}\""))
                .with("region", text(self.home))
                .with("secret_id", code(format!("{address}.id")));
        let version = if let Some(Hcl::Object(mut details)) = values {
            for (key, secret) in
                resource.fields.get("secrets").and_then(Value::as_object).into_iter().flatten()
            {
                details.push((key.clone(), self.secret(secret, key)));
            }
            version.with("secret_string", Hcl::Call("jsonencode", Box::new(Hcl::Object(details))))
        } else {
            let password =
                Block::new(format!("data \"aws_secretsmanager_random_password\" \"{label}\""))
                    .with("exclude_punctuation", code(true));
            self.main.push(password.render(""));
            let first_stays =
                Block::new("lifecycle").with("ignore_changes", code("[secret_string]"));
            version
                .with(
                    "secret_string",
                    code(format!(
                        "data.aws_secretsmanager_random_password.{label}.random_password"
                    )),
                )
                .holding(first_stays)
        };
        self.main.push(version.render(""));
    }

    /// Other stacks use the bucket too, so Terraform makes it only if asked.
    pub fn shared_bucket(&mut self, resource: &Resource, label: &str) -> String {
        let about = text("Set this to false if the bucket exists already");
        let variable = Block::new(format!("variable \"create_{label}\""))
            .with("description", about)
            .with("type", code("bool"))
            .with("default", code(true));
        self.variables.push(variable.render(""));
        let bucket = Block::new(format!("resource \"aws_s3_bucket\" \"{label}\""))
            .with("count", code(format!("var.create_{label} ? 1 : 0")));
        self.main.push(bucket.with("bucket", self.value(&resource.fields["bucket"])).render(""));
        format!("aws_s3_bucket.{label}")
    }
}
