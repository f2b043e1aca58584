//! Expands the host's role, its policy and its instance profile.

use serde_json::{Value, json};
use stackdrop_model::value::{join, json_text, output};

use super::boot::Download;
use super::builder::Builder;
use super::facts::KeySecret;

impl Builder<'_> {
    /// Returns a reference to the instance profile.
    pub fn role(&mut self, group_name: &str, downloads: &[Download]) -> Value {
        let (service, facts, region) = (self.service, self.facts, self.service.region.as_str());
        let allow = |actions: Value, resources: Value| json!({"Effect": "Allow", "Action": actions, "Resource": resources});
        let document = |statements: Vec<Value>| {
            json_text(json!({"Version": "2012-10-17", "Statement": statements}))
        };
        let only_if = |mut statement: Value, condition: Value| {
            statement["Condition"] = condition;
            statement
        };
        let objects: Vec<_> = downloads
            .iter()
            .map(|download| {
                format!("arn:{}:s3:::{}/{}", self.home.partition, facts.bucket, download.key)
            })
            .collect();
        let attach = json!("ec2:AttachVolume");
        let mut statements = vec![
            allow(
                attach.clone(),
                join([json!(self.home.arn("ec2", region, "volume/")), output("data-volume", "id")]),
            ),
            only_if(
                allow(attach, json!(self.home.arn("ec2", region, "instance/*"))),
                json!({"StringEquals": {"aws:ResourceTag/aws:autoscaling:groupName": group_name}}),
            ),
            allow(json!("s3:GetObject"), json!(objects)),
            allow(json!("kms:Decrypt"), json!(facts.keys[&service.config_key.value])),
            allow(
                json!(["kms:Decrypt", "kms:Encrypt"]),
                json!(facts.keys[&service.database_key.value]),
            ),
        ];
        if let Some(key) = self.key_of(&service.data_volume) {
            statements.push(allow(
                json!(["kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKeyWithoutPlaintext"]),
                json!(key),
            ));
            statements.push(only_if(
                allow(json!("kms:CreateGrant"), json!(key)),
                json!({"Bool": {"kms:GrantIsForAWSResource": "true"}}),
            ));
        }
        let secrets: Vec<_> = facts
            .secrets
            .iter()
            .map(|KeySecret { region, name, .. }| {
                self.home.arn("secretsmanager", region, &format!("secret:{name}-??????"))
            })
            .collect();
        if !secrets.is_empty() {
            statements.push(allow(json!("secretsmanager:GetSecretValue"), json!(secrets)));
        }

        let path = service.iam_path.as_deref().unwrap_or("/");
        let name = self.name_varying_with("host", path);
        let trust = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}});
        let role = json!({"name": name, "path": path, "permissionsBoundary": service.permissions_boundary.as_deref(), "assumeRolePolicy": document(vec![trust])});
        let role = self.add("host-role", "iam/Role", role);
        if let Some(boundary) = &service.permissions_boundary {
            self.written_at("host-role.permissionsBoundary", boundary.at);
        }
        self.add_untagged(
            "host-policy",
            "iam/RolePolicy",
            json!({"role": role, "name": "host", "policy": document(statements)}),
        );
        self.add(
            "host-profile",
            "iam/InstanceProfile",
            json!({"name": name, "path": path, "role": role}),
        )
    }
}
