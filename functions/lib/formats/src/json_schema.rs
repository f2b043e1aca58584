//! One JSON Schema of every document, for editors. It comes from the readers, so it cannot fall behind them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stackdrop_model::{Catalog, Fields};

use crate::field::{Field, Report};
use crate::management::{HostSettings, Service};
use crate::{crossplane, ros, settings, yaml};

pub fn json_schema(catalog: &Catalog) -> Value {
    let of_kind = |kind: &str, schema| json!({"if": {"required": ["kind"], "properties": {"kind": {"const": kind}}}, "then": schema});
    let mut cases = vec![
        of_kind("AWSManagementService", probe(|document| drop(Service::parse(document)))),
        of_kind(
            "Settings",
            probe(|document| drop(HostSettings::parse(&settings::read(document).management))),
        ),
        ros::json_schema(catalog),
    ];
    cases.extend(crossplane::json_schema(catalog));
    json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "A stackdrop document", "type": "object", "allOf": cases})
}

/// Finds a parser's fields by giving it each one that it has asked for, and seeing what it asks for next.
fn probe(parse: impl Fn(&Field)) -> Value {
    let (mut known, mut untried) = (BTreeSet::new(), vec![String::new()]);
    while let Some(path) = untried.pop() {
        let document = path
            .rsplit('.')
            .filter(|name| !name.is_empty())
            .fold(json!({}), |inner, name| json!({name: inner}));
        let report = Report::noting_fields();
        for node in yaml::parse(document.to_string().as_bytes(), &report).unwrap_or_default() {
            parse(&Field::root(&node, &report));
        }
        untried.extend(report.into_fields().into_iter().filter(|path| known.insert(path.clone())));
    }
    under("", &known)
}

fn under(prefix: &str, known: &BTreeSet<String>) -> Value {
    let names = known
        .iter()
        .filter_map(|path| path.strip_prefix(prefix))
        .filter(|name| !name.contains('.'));
    match Fields::from_iter(
        names.map(|name| (name.to_owned(), under(&format!("{prefix}{name}."), known))),
    ) {
        properties if properties.is_empty() => json!({}),
        properties => json!({"properties": properties, "additionalProperties": false}),
    }
}
