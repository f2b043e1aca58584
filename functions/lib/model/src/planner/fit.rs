//! How far one record falls short of what a resource is to be.

use super::Planner;
use super::holding::Harm;
use crate::diff::{self, Difference};
use crate::safeguard::Stake;
use crate::schema::covers;
use crate::secret::as_found;
use crate::value::text;
use crate::{Fields, Record, Resource, ResourceId, Schema, Sighting};

/// What is wrong with a resource, and the field to blame if there is one.
pub(super) struct Refusal {
    pub field: String,
    pub message: String,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self { field: String::new(), message }
    }
}

/// A resource of the target, with its fields resolved as far as they can be.
#[derive(Clone, Copy)]
pub(super) struct Wish<'a> {
    pub id: &'a ResourceId,
    pub resource: &'a Resource,
    pub schema: &'a Schema,
    pub fields: &'a Fields,
}

impl Wish<'_> {
    pub fn is_forced_by(&self, difference: &Difference) -> bool {
        let by_choice = self.schema.replaces_if.is_some_and(|(flag, paths)| {
            diff::get(self.fields, flag) == true && covers(paths, &difference.field)
        });
        by_choice || difference.forces_replacement(self.schema)
    }
}

/// A record that could realise a resource, and how it falls short.
pub(super) struct Fit<'a> {
    pub record: &'a Record,
    /// `None` if it does not exist.
    pub live: Option<Fields>,
    pub differences: Vec<Difference>,
    pub hand_made: Vec<Difference>,
    /// The fields that the file changes, and that its policies leave as they are.
    pub waived: Vec<String>,
    /// Why it cannot be changed in place.
    pub unfit: Option<Refusal>,
}

impl<'a> Fit<'a> {
    pub fn new(
        planner: &Planner,
        wish: Wish,
        record: &'a Record,
        ignore_tags: &[String],
    ) -> Result<Self, Refusal> {
        let Wish { resource, schema, fields: want, .. } = wish;
        if let Sighting::Unknown(why) = planner.sighting(&record.key) {
            let problem =
                format!("it could not be read: {why}. Put that right, and send the request again");
            return Err(problem.into());
        }
        let mut fit = Fit {
            record,
            live: planner.live(record, ignore_tags),
            differences: Vec::new(),
            hand_made: Vec::new(),
            waived: Vec::new(),
            unfit: None,
        };
        for (field, old, new) in
            [("kind", &record.kind, &resource.kind), ("region", &record.region, &resource.region)]
        {
            if old != new {
                let message = format!("its {field} changes from {old} to {new}");
                return Ok(Fit { unfit: Some(Refusal { field: field.into(), message }), ..fit });
            }
        }
        // Nothing was ever sent to what has only been observed, so its old manifest says nothing of it.
        let is_taken_over =
            record.is_only_observed() && resource.handling.allows(crate::Verb::Update);
        let applied = if is_taken_over { &as_found(want) } else { &record.applied };
        if let Sighting::Found(observed) = planner.sighting(&record.key)
            && is_taken_over
        {
            fit.live = Some(diff::live_fields(schema, observed, applied, ignore_tags));
        }
        let live = fit.live.as_ref().unwrap_or(applied);
        let sent = [Some(applied), record.attempted.as_ref()];
        fit.differences = diff::needed(schema, live, sent.into_iter().flatten(), want);
        let edits = diff::between(schema, applied, want);
        let waived = fit.differences.extract_if(.., |found| !resource.handling.minds(found));
        let waived = waived.filter(|found| edits.iter().any(|edit| edit.field == found.field));
        fit.waived = waived.map(|found| found.field).collect();
        if record.is_settled() {
            fit.hand_made = diff::from_live(schema, live, applied);
        }
        Ok(fit)
    }

    pub fn exists(&self) -> bool {
        self.live.is_some()
    }

    /// Takes out the differences that would lose data or lower its protection. `is_fixed` says that
    /// the resource must not be replaced.
    pub fn take_harms(&mut self, wish: Wish, is_fixed: bool) -> Vec<Harm<'a>> {
        let Some(live) = &self.live else { return Vec::new() };
        let mut harms = Vec::new();
        for difference in std::mem::take(&mut self.differences) {
            let (effect, with) = match difference.lowers(wish.schema) {
                Some(guard) if guard.stake == Stake::Data => ("lose data", guard.with),
                Some(guard) if guard.stake == Stake::Password => {
                    ("change its password", guard.with)
                }
                Some(guard) => ("lower its protection", guard.with),
                None if is_fixed && wish.is_forced_by(&difference) => {
                    ("replace it, and so lose data", &[][..])
                }
                None => {
                    self.differences.push(difference);
                    continue;
                }
            };
            let is_hand_made = self.hand_made.iter().any(|found| found.field == difference.field);
            let (id, record, live) = (wish.id.clone(), self.record, live.clone());
            harms.push(Harm { id, record, live, difference, effect, with, is_hand_made });
        }
        harms
    }

    /// Finds what keeps it from being changed in place.
    pub fn judge(&mut self, wish: Wish, is_evicted: bool) {
        if self.unfit.is_some() {
            return;
        }
        if let Some(forcing) = self.differences.iter().find(|found| wish.is_forced_by(found)) {
            let Difference { field, before, after } = forcing;
            let verb = if forcing.shrinks(wish.schema) {
                "cannot shrink"
            } else {
                "cannot change in place"
            };
            let [before, after] =
                [before, after].map(|side| crate::diagnostic::shorten(&text(side), 200));
            let message = format!("{field} {verb} from {before} to {after}");
            self.unfit = Some(Refusal { field: field.clone(), message });
        } else if is_evicted {
            let message = "it stands in the way of a resource that must be deleted first";
            self.unfit = Some(message.to_owned().into());
        }
    }

    /// The differences as a plan shows them: each from the value that was read, and not from the one last sent.
    pub fn shown(&self) -> Vec<Difference> {
        let Some(live) = &self.live else { return self.differences.clone() };
        let as_read = |found: &Difference| Difference {
            before: diff::get(live, &found.field).clone(),
            ..found.clone()
        };
        self.differences.iter().map(as_read).collect()
    }
}
