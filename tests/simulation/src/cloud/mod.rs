//! A cloud with what makes real ones hard: waits, lag, name clashes, dependencies and rate limits.

pub mod kinds;

use std::collections::BTreeMap;
use std::time::Duration;

use stackdrop_engine::cloud::{Created, Fault, FaultKind, Subject, Update};
use stackdrop_model::record::{SETTLING, TOKEN_TAG, UNIQUE_ID};
use stackdrop_model::value::text;
use stackdrop_model::{
    Condition, Fields, Identity, Observed, Outputs, Schema, Tags, Timestamp, diff,
};

use self::kinds::{HOLDING_FIELDS, RULE};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    Engine,
    /// A person, inside one of the engine's resources.
    Hand,
    /// Someone else, whose things the engine must never touch.
    Stranger,
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub fields: Fields,
    pub tags: Tags,
    pub version: u32,
}

#[derive(Clone, Debug)]
pub struct Thing {
    pub id: String,
    pub kind: &'static str,
    pub maker: Maker,
    /// It is a store, and someone has put something in it.
    pub is_written_to: bool,
    client_token: String,
    serial: usize,
    /// Oldest first. Stale reads are served from it.
    states: Vec<(Timestamp, State)>,
    ready_at: Timestamp,
    /// When it was deleted, and when it is gone.
    deleted: Option<(Timestamp, Timestamp)>,
    /// Until then, a search by tag misses it.
    unlisted_until: Timestamp,
}

impl Thing {
    pub fn state(&self) -> &State {
        &self.states.last().unwrap().1
    }

    pub fn is_deleted(&self) -> bool {
        self.deleted.is_some()
    }

    pub fn token(&self) -> Option<&String> {
        self.states[0].1.tags.get(TOKEN_TAG)
    }

    pub fn hides_past_settling(&self) -> bool {
        self.unlisted_until >= self.states[0].0 + SETTLING
    }

    fn lingers(&self, now: Timestamp) -> bool {
        self.deleted.is_none_or(|(_, gone_at)| now < gone_at)
    }

    fn outputs(&self, state: &State) -> Outputs {
        [
            (UNIQUE_ID.to_owned(), self.serial.to_string()),
            ("version".to_owned(), state.version.to_string()),
        ]
        .into()
    }

    fn as_of(&self, moment: Timestamp) -> Option<Observed> {
        let (_, state) =
            self.states.iter().rfind(|(at, _)| *at <= moment).filter(|_| self.lingers(moment))?;
        let condition = match self.deleted {
            Some((at, _)) if at <= moment => Condition::Deleting,
            _ if moment < self.ready_at => Condition::Pending("it is starting".into()),
            _ => Condition::Ready,
        };
        Some(Observed {
            physical_id: self.id.clone(),
            fields: state.fields.clone(),
            tags: Some(state.tags.clone()),
            outputs: self.outputs(state),
            condition,
            ..Observed::default()
        })
    }

    pub fn change(&mut self, now: Timestamp, edit: impl FnOnce(&mut State)) {
        let mut state = self.state().clone();
        edit(&mut state);
        self.states.push((now, state));
    }

    pub fn remove(&mut self, now: Timestamp, after: Duration) {
        self.deleted.get_or_insert((now, now + after));
    }
}

/// What two resources of a kind cannot share.
pub fn natural_key(schema: &Schema, fields: &Fields) -> Option<String> {
    let names = if schema.identity == Identity::Child { schema.replaces } else { schema.unique };
    let values: Vec<_> = names
        .iter()
        .chain(&schema.exclusive_block)
        .map(|name| fields.get(*name).map(text).unwrap_or_default())
        .collect();
    (!values.is_empty()).then(|| values.join(" "))
}

fn fault(kind: FaultKind, message: String) -> Fault {
    Fault::new(kind, format!("{kind:?}"), message)
}

#[derive(Default)]
pub struct FakeCloud {
    pub things: Vec<Thing>,
    /// Where each id is in `things`. A name can be used again.
    places: BTreeMap<String, Vec<usize>>,
    /// How long a search by tag misses each new resource.
    pub search_lag: Duration,
    /// The tokens left in each rate limit's bucket, and when that was so.
    buckets: BTreeMap<String, (f64, Timestamp)>,
    pub throttled: u32,
}

impl FakeCloud {
    pub fn live(&self) -> impl Iterator<Item = &Thing> {
        self.things.iter().filter(|thing| !thing.is_deleted())
    }

    fn with_id(&self, id: &str) -> impl Iterator<Item = &Thing> {
        self.places.get(id).into_iter().flatten().map(|&place| &self.things[place])
    }

    pub fn find(&mut self, id: &str) -> Option<&mut Thing> {
        self.things.iter_mut().rfind(|thing| thing.id == id && !thing.is_deleted())
    }

    pub fn holder_of(&self, id: &str, now: Timestamp) -> Option<&Thing> {
        let holds = |thing: &&Thing| {
            HOLDING_FIELDS
                .iter()
                .any(|field| thing.state().fields.get(*field).is_some_and(|value| value == id))
        };
        self.things.iter().filter(|thing| thing.lingers(now)).find(holds)
    }

    pub fn add(
        &mut self,
        schema: &Schema,
        maker: Maker,
        mut fields: Fields,
        tags: Tags,
        now: Timestamp,
    ) -> &mut Thing {
        fields.remove("tags");
        let serial = self.things.len();
        let id = match schema.identity {
            Identity::Name => text(&fields["name"]),
            _ => format!("{}-{serial}", schema.kind.trim_start_matches("test/").to_lowercase()),
        };
        self.places.entry(id.clone()).or_default().push(serial);
        self.things.push(Thing {
            id,
            kind: schema.kind,
            maker,
            is_written_to: false,
            client_token: String::new(),
            serial,
            states: vec![(now, State { fields, tags, version: 1 })],
            ready_at: now + Duration::from_secs(schema.seconds_to_ready.into()),
            deleted: None,
            unlisted_until: now + self.search_lag,
        });
        self.things.last_mut().unwrap()
    }

    /// Takes a token from the bucket of one verb of one kind in one region.
    pub fn admit(
        &mut self,
        schema: &Schema,
        verb: &str,
        region: &str,
        now: Timestamp,
    ) -> Result<(), Fault> {
        let burst = f64::from(schema.pace.burst);
        let (tokens, then) =
            self.buckets.entry(format!("{verb} {} {region}", schema.kind)).or_insert((burst, now));
        *tokens =
            burst.min(*tokens + now.duration_since(*then).as_secs_f64() * schema.pace.per_second);
        *then = now;
        if *tokens < 1.0 {
            self.throttled += 1;
            return Err(fault(FaultKind::Throttled, "rate exceeded".into()));
        }
        *tokens -= 1.0;
        Ok(())
    }

    /// The cloud as it was at `moment`.
    pub fn read(&self, schema: &Schema, subject: &Subject, moment: Timestamp) -> Vec<Observed> {
        let by_key = matches!(schema.identity, Identity::Child | Identity::Name)
            .then(|| natural_key(schema, &subject.spec));
        let all = self.things.iter();
        let answers: Vec<_> = match (&by_key, &subject.physical_id) {
            (Some(key), _) => {
                all.filter(|thing| natural_key(schema, &thing.state().fields) == *key).collect()
            }
            (None, Some(id)) => self.with_id(id).collect(),
            (None, None) => all
                .filter(|thing| {
                    thing.token() == Some(&subject.token) && thing.unlisted_until <= moment
                })
                .collect(),
        };
        let of_kind = answers.into_iter().filter(|thing| thing.kind == schema.kind);
        let mut found = Vec::from_iter(of_kind.filter_map(|thing| thing.as_of(moment)));
        for parent in
            found.iter_mut().filter(|_| subject.since.is_none() && schema.kind == kinds::NETWORK)
        {
            let rules = self.things.iter().filter(|thing| {
                thing.kind == RULE && thing.state().fields["network"] == parent.physical_id
            });
            parent.children = rules.filter_map(|rule| Some((RULE, rule.as_of(moment)?))).collect();
        }
        found
    }

    fn check_references(&self, fields: &Fields) -> Result<(), Fault> {
        let missing = HOLDING_FIELDS
            .iter()
            .filter_map(|field| fields.get(*field)?.as_str())
            .find(|id| self.with_id(id).all(Thing::is_deleted));
        missing.map_or(Ok(()), |id| Err(fault(FaultKind::NotFound, format!("there is no {id}"))))
    }

    /// All of the subjects, or none.
    pub fn create(
        &mut self,
        schema: &Schema,
        subjects: &[Subject],
        unlisted_for: Duration,
        now: Timestamp,
    ) -> Result<Vec<Created>, Fault> {
        let created = |thing: &Thing| Created {
            physical_id: thing.id.clone(),
            outputs: thing.outputs(&thing.states[0].1),
        };
        let repeated = (schema.identity == Identity::Token)
            .then(|| self.things.iter().find(|thing| thing.client_token == subjects[0].token))
            .flatten();
        if let Some(thing) = repeated {
            return Ok(vec![created(thing)]);
        }
        for subject in subjects {
            self.check_references(&subject.spec)?;
            let key @ Some(_) = natural_key(schema, &subject.spec) else { continue };
            let rivals =
                self.things.iter().filter(|thing| thing.kind == schema.kind && thing.lingers(now));
            if let Some(rival) =
                rivals.into_iter().find(|thing| natural_key(schema, &thing.state().fields) == key)
            {
                return Err(fault(FaultKind::Taken, format!("{} is in the way", rival.id)));
            }
        }
        let make = |subject: &Subject| {
            let thing =
                self.add(schema, Maker::Engine, subject.spec.clone(), subject.tags.clone(), now);
            thing.client_token.clone_from(&subject.token);
            thing.unlisted_until += unlisted_for;
            created(thing)
        };
        Ok(subjects.iter().map(make).collect())
    }

    pub fn update(
        &mut self,
        schema: &Schema,
        subject: &Subject,
        update: &Update,
        now: Timestamp,
    ) -> Result<(), Fault> {
        self.check_references(&diff::roots(&subject.spec, &update.differences))?;
        let id = subject.physical_id.as_deref().unwrap();
        let thing =
            self.find(id).ok_or_else(|| fault(FaultKind::NotFound, format!("there is no {id}")))?;
        let retag = update.retag("tags");
        thing.change(now, |state| {
            state.tags.retain(|key, _| !retag.remove.contains(key));
            state.tags.extend(retag.set);
            for difference in
                update.differences.iter().filter(|difference| difference.root() != "tags")
            {
                let shrinks = schema.grows.contains(&difference.root())
                    && difference.after.as_i64() < state.fields[difference.root()].as_i64();
                if !shrinks {
                    state.fields.insert(difference.field.clone(), difference.after.clone());
                }
                state.version += 1;
            }
        });
        Ok(())
    }

    /// All of the subjects, or none.
    pub fn delete(&mut self, schema: &Schema, ids: &[&str], now: Timestamp) -> Result<(), Fault> {
        for id in ids {
            if let Some(holder) = self.holder_of(id, now) {
                return Err(fault(FaultKind::InUse, format!("{id} is held by {}", holder.id)));
            }
            if !self.things.iter().any(|thing| thing.id == *id && thing.lingers(now)) {
                return Err(fault(FaultKind::NotFound, format!("there is no {id}")));
            }
        }
        for id in ids {
            self.find(id).into_iter().for_each(|thing| {
                thing.remove(now, Duration::from_secs(schema.seconds_to_go.into()))
            });
        }
        Ok(())
    }
}
