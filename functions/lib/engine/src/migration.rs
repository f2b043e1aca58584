//! Brings what an earlier release stored up to the current format, as it is read. Nothing else
//! knows of old formats.

use serde::Deserialize;
use serde_json::{Value, json};
use stackdrop_model::record::Overwritten;
use stackdrop_model::value::{items, text};
use stackdrop_model::{Fields, Identity, Schema, Timestamp, diff};

/// What a management service makes for its own ends.
const DISPOSABLE: [&str; 3] = ["ec2/Instance", "autoscaling/AutoscalingGroup", "elbv2/LB"];
/// The settings of a bucket that a check has read only since format 2.
const BUCKET_SETTINGS: [&str; 2] = ["s3/BucketPolicy", "s3/BucketPublicAccessBlock"];

pub(crate) fn migrate(format: u32, data: &mut Value) {
    if format < 2 {
        if data.get("deployment").is_some() {
            plan(data);
        } else if data.get("steps").is_some() {
            each(data, "steps").for_each(step);
        } else if data.get("applied").is_some() {
            record(data);
        }
    }
}

/// The items of a list, or the values of a map.
fn each<'a>(holder: &'a mut Value, name: &str) -> Box<dyn Iterator<Item = &'a mut Value> + 'a> {
    match holder.get_mut(name) {
        Some(Value::Array(items)) => Box::new(items.iter_mut()),
        Some(Value::Object(map)) => Box::new(map.values_mut()),
        _ => Box::new(std::iter::empty()),
    }
}

/// Only a management service left the handling of these kinds at its default.
fn mark_disposable(holder: &mut Value, kind: &str) {
    if DISPOSABLE.contains(&kind) && holder.get("handling").is_none() {
        holder["handling"] = json!({"disposable": true});
    }
}

fn record(record: &mut Value) {
    if !record["madeBy"].is_null() {
        let kind = text(&record["kind"]);
        mark_disposable(record, &kind);
    }
    // Whole fields were kept, where now there is a hash of each value that changed.
    let past = <(Timestamp, Fields)>::deserialize(&record["overwritten"]).ok();
    let mut overwritten = Vec::new();
    if let Some(((at, past), applied)) = past.zip(record["applied"].as_object()) {
        for found in diff::between(&Schema::new("", Identity::Tag), &past, applied) {
            if past.contains_key(found.root()) {
                overwritten.push(Overwritten::new(at, &found.field, &found.before));
            }
        }
    }
    record["overwritten"] = json!(overwritten);
}

fn step(step: &mut Value) {
    let kind = text(&step["kind"]);
    for task in each(step, "tasks") {
        if let Some(stray) = task.pointer_mut("/goal/absent").filter(|stray| stray.is_object()) {
            record(stray);
        }
        let Some(target) = task.pointer_mut("/goal/present") else { continue };
        mark_disposable(target, &kind);
        if target["handsBack"] == true {
            target["reach"] = "handBack".into();
        }
        if target["adopted"].is_object() {
            record(&mut target["adopted"]);
        }
    }
}

fn plan(plan: &mut Value) {
    each(plan, "strays").for_each(record);
    each(plan, "adopted").for_each(record);
    let is_forgotten = |change: &&Value| {
        change["action"] == "forget"
            && change["physicalId"].is_string()
            && change["because"] != "it was adopted"
    };
    let forgotten = items(&plan["changes"]).iter().filter(is_forgotten);
    let forgotten = forgotten.map(|change| (text(&change["id"]), change["physicalId"].clone()));
    plan["deployment"]["forgotten"] = Fields::from_iter(forgotten).into();

    let deployment = &mut plan["deployment"];
    let mut tolerated = items(&deployment["tolerated"]).to_vec();
    for resource in each(&mut deployment["blueprint"]["graph"], "resources") {
        let kind = text(&resource["kind"]);
        mark_disposable(resource, &kind);
        // What an adopted bucket came with is not ours to remove, and nobody noted what that was.
        let claim = &resource["handling"]["claim"];
        if kind == "s3/Bucket" && (*claim == "named" || claim.get("id").is_some()) {
            tolerated
                .extend(BUCKET_SETTINGS.map(|kind| json!([kind, resource["fields"]["bucket"]])));
        }
    }
    deployment["tolerated"] = tolerated.into();
}
