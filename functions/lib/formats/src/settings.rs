//! The Settings document: what a format cannot say for itself.

use stackdrop_model::Settings;
use stackdrop_model::settings::{Approval, DriftPolicy};

use crate::field::Field;

const MINUTES_IN_A_DAY: u32 = 24 * 60;

/// The engine's settings, and the fields that only one format takes.
pub struct SettingsDocument<'a> {
    pub settings: Settings,
    pub management: Field<'a>,
    pub uses: Field<'a>,
    pub region: Field<'a>,
    pub parameters: Field<'a>,
}

pub fn read<'a>(document: &Field<'a>) -> SettingsDocument<'a> {
    let [api_version, _, metadata, spec] =
        document.fields(["apiVersion", "kind", "metadata", "spec"]);
    api_version.required().one_of(&[("stackdrop/v1", ())]);
    // Tools such as kustomize insist on a name.
    metadata.fields(["name"]);
    let [
        approval,
        drift,
        ignore_tags,
        on_failure,
        on_alarms,
        timeout,
        moved,
        management,
        uses,
        region,
        parameters,
    ] = spec.fields([
        "approval",
        "drift",
        "ignoreTags",
        "rollbackOnFailure",
        "rollbackOnAlarms",
        "timeoutMinutes",
        "moved",
        "management",
        "uses",
        "region",
        "parameters",
    ]);
    let [alarms, watch] = on_alarms.fields(["alarms", "watchMinutes"]);
    let texts = |items: Vec<Field>| {
        items.iter().filter_map(Field::verbatim).map(|text| text.value).collect()
    };
    let rules = [
        ("destructive", Approval::Destructive),
        ("always", Approval::Always),
        ("never", Approval::Never),
    ];
    let policies = [
        ("report", DriftPolicy::Report),
        ("repair", DriftPolicy::Repair),
        ("off", DriftPolicy::Off),
    ];
    let default = Settings::default();
    let settings = Settings {
        approval: approval.one_of(&rules).map_or(default.approval, |rule| rule.value),
        drift: drift.one_of(&policies).map_or(default.drift, |policy| policy.value),
        ignore_tags: texts(ignore_tags.items()),
        rollback_on_failure: on_failure.boolean().unwrap_or(default.rollback_on_failure),
        alarms: texts(alarms.required().some_items()),
        watch_minutes: watch
            .integer(0..=7 * MINUTES_IN_A_DAY)
            .map_or(default.watch_minutes, |minutes| minutes.value),
        timeout_minutes: timeout
            .integer(1..=MINUTES_IN_A_DAY)
            .map_or(default.timeout_minutes, |minutes| minutes.value),
        moved: moved
            .entries()
            .iter()
            .filter_map(|(old, new)| Some(((*old).into(), new.verbatim()?.value.into())))
            .collect(),
    };
    SettingsDocument { settings, management, uses, region, parameters }
}
