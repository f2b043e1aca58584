//! Writes `--region` and `--parameter` into a template's Settings document.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stackdrop_model::{Catalog, Diagnostic};

use super::Extracted;
use super::lines::without_documents;
use crate::field::{Field, Report, secret_name};
use crate::ros::parameter_secret;
use crate::stack_file::{Contents, Sort, StackFile};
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

/// The Settings document moves to the end. Secret values are checked, and then kept out of it.
pub fn give_values(
    bytes: Vec<u8>,
    region: Option<&str>,
    parameters: &[(String, String)],
    catalog: &Catalog,
) -> Extracted {
    let report = Report::default();
    let (Some(documents), Ok(text)) = (yaml::parse(&bytes, &report), yaml::decode(&bytes)) else {
        return Extracted { errors: report.into_errors(), ..Extracted::default() };
    };
    let Some(StackFile { contents: Contents::Template(template), .. }) =
        StackFile::sort(&documents, &report)
    else {
        return Extracted {
            errors: vec![Diagnostic::new("--region and --parameter are only for ROS templates")],
            ..Extracted::default()
        };
    };
    let secrets = template.secret_parameters();
    let old = documents
        .iter()
        .find(|document| Sort::of(&Field::root(document, &report)) == Sort::Settings);
    if !report.is_clean() {
        return Extracted { errors: report.into_errors(), ..Extracted::default() };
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
    }
    let documents = yaml::parse(&file(&settings), &report).unwrap_or_default();
    if let Some(StackFile { contents: Contents::Template(template), .. }) =
        StackFile::sort(&documents, &report)
    {
        template.check(catalog, &report);
    }
    let mut values = BTreeMap::new();
    for (name, value) in parameters.iter().filter(|(name, value)| {
        secrets.contains(name) && !value.is_empty() && secret_name(value).is_none()
    }) {
        settings["spec"]["parameters"][name] =
            format!("{{{{resolve:secretsmanager:{}}}}}", parameter_secret(name)).into();
        values.insert(parameter_secret(name), value.clone());
    }
    Extracted { bytes: file(&settings), values, errors: report.into_errors() }
}
