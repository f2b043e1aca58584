//! Writes `--region` and `--parameter` into a template's Settings document.

use serde_json::{Value, json};
use stackdrop_model::{Catalog, Diagnostic};

use super::lines::without_documents;
use super::{Extracted, Parsed};
use crate::field::secret_name;
use crate::ros::parameter_secret;
use crate::stack_file::{Contents, Sort};
use crate::yaml::{self, Content, Node};

/// Every scalar as text, which each field reads as its own type.
fn to_json(node: &Node) -> Value {
    match &node.content {
        Content::Null => Value::Null,
        Content::Scalar(text) => text.as_ref().into(),
        Content::List(items) => items.iter().map(to_json).collect(),
        Content::Map(entries) => Value::Object(
            entries.iter().map(|entry| (entry.key.to_string(), to_json(&entry.value))).collect(),
        ),
    }
}

fn holds_password(value: &Value) -> bool {
    let is_written_out = |text: &str| !text.is_empty() && secret_name(text).is_none();
    match value {
        Value::Array(items) => items.iter().any(holds_password),
        Value::Object(map) => {
            value["LoginPassword"].as_str().is_some_and(is_written_out)
                || map.values().any(holds_password)
        }
        _ => false,
    }
}

impl Extracted {
    /// The Settings document moves to the end. Secret values are checked, and then kept out of it.
    pub fn give_values(
        &mut self,
        region: Option<&str>,
        parameters: &[(String, String)],
        catalog: &Catalog,
    ) {
        let report = self.parsed.report();
        let (Some(Contents::Template(template)), Ok(text)) =
            (self.parsed.contents(&report), yaml::decode(&self.bytes))
        else {
            let problem = "--region and --parameter are only for ROS templates; leave them out";
            return self.errors.push(Diagnostic::new(problem));
        };
        let secrets = template.secret_parameters();
        let old = self.parsed.roots(&report).find(|root| Sort::of(root) == Sort::Settings);
        let old = old.and_then(|root| root.node());
        if !report.is_clean() {
            return self.errors.extend(report.into_errors());
        }
        let mut settings =
            old.map_or_else(|| json!({"apiVersion": "stackdrop/v1", "kind": "Settings"}), to_json);
        let rest = without_documents(&text, old.map(|document| document.at));
        let file = |settings: &Value| format!("{rest}\n---\n{settings:#}\n").into_bytes();
        if let Some(region) = region {
            settings["spec"]["region"] = region.into();
        }
        if !settings["spec"]["parameters"].is_object() {
            settings["spec"]["parameters"] = json!({});
        }
        for (name, value) in parameters {
            settings["spec"]["parameters"][name] = value.as_str().into();
            if serde_json::from_str(value).is_ok_and(|json| holds_password(&json)) {
                self.errors.push(Diagnostic::new(format!(
                    "--parameter {name} holds a LoginPassword, which would be uploaded; store it with `stackdrop secret put`, and write {{{{resolve:secretsmanager:NAME}}}} there"
                )));
            }
        }
        let with_secrets = Parsed::new(&file(&settings));
        let report = with_secrets.report();
        if let Some(Contents::Template(template)) = with_secrets.contents(&report) {
            template.check(catalog, &report);
        }
        self.errors.extend(report.into_errors());
        for (name, value) in parameters.iter().filter(|(name, value)| {
            secrets.contains(name) && !value.is_empty() && secret_name(value).is_none()
        }) {
            settings["spec"]["parameters"][name] =
                format!("{{{{resolve:secretsmanager:{}}}}}", parameter_secret(name)).into();
            self.values.insert(parameter_secret(name), value.clone());
        }
        self.bytes = file(&settings);
        self.parsed = Parsed::new(&self.bytes);
    }
}
