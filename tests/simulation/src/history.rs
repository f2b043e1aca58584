//! One seed: a random history under random faults, and then what must hold at rest.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use stackdrop_engine::Proposal;
use stackdrop_engine::intake::Command;
use stackdrop_engine::reader::{Companion, Companions};
use stackdrop_model::status::{Outcome, ResourceState, StackState};
use stackdrop_model::value::{resolve_fields, tags_of, to_fields, to_json};
use stackdrop_model::{Blueprint, Fields, ResourceId, Tags};
use tokio::time::sleep;

use crate::cloud::Maker;
use crate::cloud::kinds::{NETWORK, ROLE, RULE};
use crate::faults::Faults;
use crate::files::{self, ALARM, TAKEN_NAME};
use crate::memory::Work;
use crate::sabotage::Sabotage;
use crate::{User, World, simulate};

pub fn run_seed(seed: u64, sabotage: Option<Sabotage>, tracing: bool) -> Result<(), String> {
    simulate(seed, async |world| {
        let mut rng = Rng::with_seed(!seed);
        add_strangers(world);
        let faults = Faults::random(&mut rng);
        {
            let mut state = world.state();
            (state.faults, state.sabotage, state.tracing) = (faults.clone(), sabotage, tracing);
        }
        world.trace(|| format!("{faults:?}"));
        let mut history = History {
            user: User::new(world, "stack"),
            file: Blueprint::default(),
            tampered: false,
            rng,
        };
        history.upload();
        for _ in 0..history.rng.u32(2..9) {
            history.pause().await;
            history.act();
        }
        history.pause().await;
        world.trace(|| "FAULTS STOP");
        world.stop_faults();
        if let Err(violation) = history.check_at_rest().await {
            world.violate(violation);
        }
    })
}

fn add_strangers(world: &World) {
    let cloud = &mut world.state().cloud;
    for (kind, fields) in [
        (NETWORK, json!({"range": 0, "label": 0})),
        (ROLE, json!({"name": TAKEN_NAME, "path": 0, "label": 0})),
    ] {
        cloud.add(
            world.catalog.get(kind).unwrap(),
            Maker::Stranger,
            to_fields(fields),
            Tags::new(),
            world.now() - Duration::from_secs(3600),
        );
    }
}

fn require(holds: bool, violation: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(violation()) }
}

struct History {
    user: User,
    file: Blueprint,
    /// Someone has changed the cloud by hand, so it need not match until it is repaired.
    tampered: bool,
    rng: Rng,
}

impl History {
    fn world(&self) -> Arc<World> {
        self.user.world.clone()
    }

    /// Often short, so that the next action lands during a run.
    async fn pause(&mut self) {
        let longest = self.rng.choice([1_000, 15_000, 120_000, 600_000]).unwrap();
        sleep(Duration::from_millis(self.rng.u64(0..longest))).await;
        if self.rng.f64() < 0.7 && self.user.approve() {
            sleep(Duration::from_millis(self.rng.u64(0..longest))).await;
        }
    }

    fn upload(&mut self) {
        self.file = files::random(&mut self.rng, self.user.stack.as_str(), &self.file);
        self.user.upload(&self.file);
    }

    fn act(&mut self) {
        let (command, detail) = match self.rng.u32(0..100) {
            0..40 => return self.upload(),
            40..42 => return drop(self.user.upload_text("not a file".into())),
            42..52 => return self.tamper(),
            52..57 => return self.user.raise(ALARM),
            57..62 => {
                return self.world().post(Work::Check(self.user.stack.clone()), Duration::ZERO);
            }
            62..74 => {
                (Command::Rollback, json!({"to": self.rng.bool().then(|| self.rng.u32(1..4))}))
            }
            74..81 => (Command::DriftCheck, json!({"repair": self.rng.f64() < 0.7})),
            81..87 => (Command::Cancel, json!({})),
            87..92 => (Command::Retry, json!({})),
            92..97 => (
                Command::Destroy,
                json!({"data": self.rng.choice([Some("keep"), Some("delete"), None])}),
            ),
            _ => (if self.rng.bool() { Command::Pause } else { Command::Resume }, json!({})),
        };
        self.user.send(command, detail);
    }

    /// Changes, adds to or deletes one of the stack's resources by hand.
    fn tamper(&mut self) {
        let (world, mut things, status) = (self.world(), self.user.things(), self.user.status());
        things.retain(|thing| {
            status.resources.iter().any(|resource| resource.physical_id.as_ref() == Some(&thing.id))
        });
        let Some(thing) = self.rng.choice(&things) else { return };
        let (now, choice) = (world.now(), self.rng.u32(0..3));
        world.trace(|| format!("USER tampers with {} in way {choice}", thing.id));
        world.state().witness.is_tampered_with = true;
        let cloud = &mut world.state().cloud;
        if choice == 0 && cloud.holder_of(&thing.id, now).is_none() {
            cloud.find(&thing.id).unwrap().remove(now, Duration::ZERO);
        } else if choice == 1 && thing.kind == NETWORK {
            let rule = json!({"network": thing.id, "port": 100 + cloud.things.len(), "peer": null});
            cloud.add(
                world.catalog.get(RULE).unwrap(),
                Maker::Hand,
                to_fields(rule),
                Tags::new(),
                now,
            );
        } else if thing.state().fields.contains_key("label") {
            cloud
                .find(&thing.id)
                .unwrap()
                .change(now, |state| drop(state.fields.insert("label".into(), json!("by hand"))));
        }
        self.tampered = true;
    }

    async fn check_at_rest(&mut self) -> Result<(), String> {
        self.rest().await?;
        if self.user.status().plan.is_some() {
            self.user.send(Command::Cancel, json!({}));
            self.rest().await?;
        }
        let status = self.user.status();
        if matches!(status.state, StackState::Ready | StackState::RolledBack)
            && self.deployed().source.is_some()
        {
            if self.tampered
                || (status.state == StackState::RolledBack && self.has_outgrown_revision())
            {
                let repair = self.user.ask(Command::DriftCheck, json!({"repair": true})).await;
                self.rest().await?;
                if repair.result != Outcome::Done {
                    return self.check_destroy().await;
                }
            }
            self.check_matches_revision().await?;
        }
        self.check_destroy().await
    }

    /// Every request has been answered, and the status says what the table does.
    async fn rest(&self) -> Result<(), String> {
        let world = self.world();
        tokio::select! {
            biased;
            () = world.come_to_rest() => {}
            () = self.clear_own_blockers() => {}
        }
        let (status, head) = (self.user.status(), world.head(&self.user.stack));
        let rests = |id: &&String| {
            status.request(id).is_some_and(|request| {
                request.result.is_final() || request.result == Outcome::AwaitingApproval
            })
        };
        let open = self.user.asked.iter().find(|id| !rests(id));
        require(open.is_none() && head.run.is_none(), || {
            format!("the request {open:?} does not end unaided")
        })?;
        require((status.state, status.revision) == (head.state, head.revision), || {
            format!("the status says {} and the table {}", status.state, head.state)
        })?;
        require(status.leftovers.is_empty(), || format!("leftovers stay: {:?}", status.leftovers))
    }

    /// What a person added after the plan was made is not the engine's to delete. It is named, and they remove it.
    async fn clear_own_blockers(&self) {
        let world = self.world();
        loop {
            sleep(Duration::from_secs(600)).await;
            let (leftovers, now) = (self.user.status().leftovers, world.now());
            let is_named = |id: &str| {
                leftovers
                    .iter()
                    .any(|leftover| leftover.message.contains(&format!("held by {id} ")))
            };
            let things = &mut world.state().cloud.things;
            things
                .iter_mut()
                .filter(|thing| thing.maker == Maker::Hand && is_named(&thing.id))
                .for_each(|thing| thing.remove(now, Duration::ZERO));
        }
    }

    /// An undo cannot shrink what has grown.
    fn has_outgrown_revision(&self) -> bool {
        let things = self.user.things();
        self.deployed().graph.resources.iter().any(|(id, resource)| {
            let physical_id = self.user.physical_id(id.as_str());
            let size = |fields: &Fields| fields.get("size").and_then(Value::as_i64);
            things.iter().any(|thing| {
                Some(&thing.id) == physical_id.as_ref()
                    && size(&thing.state().fields) > size(&resource.fields)
            })
        })
    }

    fn deployed(&self) -> Blueprint {
        let (world, stack) = (self.world(), &self.user.stack);
        world.plan(stack, world.head(stack).deployed.as_ref()).deployment.blueprint
    }

    async fn check_matches_revision(&self) -> Result<(), String> {
        let (mut blueprint, things, status) =
            (self.deployed(), self.user.things(), self.user.status());
        let all: Vec<_> = self.world().state().cloud.live().cloned().collect();
        let thing = |id: &ResourceId| {
            all.iter().find(|thing| Some(&thing.id) == self.user.physical_id(id.as_str()).as_ref())
        };
        let output = |id: &ResourceId, name: &str| {
            thing(id).map(|thing| if name == "id" { thing.id.clone() } else { String::new() })
        };
        for (id, resource) in &blueprint.graph.resources {
            let state = thing(id)
                .ok_or_else(|| format!("{id} is in the revision and not in the cloud"))?
                .state();
            let declared = resolve_fields(&resource.fields, &output).unwrap_or_default();
            let wrong = declared.iter().find(|(name, value)| {
                !matches!(name.as_str(), "tags" | "roleVersion")
                    && state.fields.get(*name).unwrap_or(&Value::Null) != *value
            });
            require(wrong.is_none(), || {
                format!("{id} is {}, and should have {wrong:?}", to_json(&state.fields))
            })?;
            require(
                tags_of(&declared).iter().all(|(key, value)| state.tags.get(key) == Some(value)),
                || format!("{id} has the tags {:?}", state.tags),
            )?;
        }
        let listed: BTreeSet<_> =
            status.resources.iter().filter_map(|resource| resource.physical_id.as_ref()).collect();
        // Data whose create went unanswered is kept too, although its id is not known.
        let is_kept_unseen = |kind: &str| {
            status.resources.iter().any(|kept| {
                kept.kind == kind && kept.state == ResourceState::Kept && kept.physical_id.is_none()
            })
        };
        let extra =
            things.iter().find(|thing| !listed.contains(&thing.id) && !is_kept_unseen(thing.kind));
        require(extra.is_none(), || {
            format!(
                "{} is a second resource for one logical id, or has no record",
                extra.unwrap().id
            )
        })?;

        let remnants = status
            .resources
            .iter()
            .filter(|resource| resource.state != ResourceState::Kept)
            .count()
            > blueprint.graph.resources.len();
        require(!remnants, || format!("the stack has resources to spare: {:?}", status.resources))?;
        blueprint.settings.iter_mut().for_each(|settings| settings.moved.clear());
        let proposal =
            Proposal::File { bytes: &to_json(&blueprint).into_bytes(), companions: &NoCompanions };
        sleep(stackdrop_model::record::SETTLING * 2).await;
        let changes = self
            .world()
            .engine()
            .preview(&self.user.stack, proposal)
            .await
            .map_err(|error| format!("planning again fails: {error:?}"))?
            .plan
            .changes;
        require(changes.is_empty(), || {
            format!("planning again changes something: {}", to_json(&changes))
        })
    }

    async fn check_destroy(&mut self) -> Result<(), String> {
        if self.user.status().source.is_none() {
            return Err("the upload was never taken".into());
        }
        let destroy = self.user.ask(Command::Destroy, json!({"data": "delete"})).await;
        self.rest().await?;
        let (status, left) = (self.user.status(), self.user.things());
        require(status.state == StackState::Destroyed, || {
            format!("destroy ends {}: {:?}", status.state, destroy.errors)
        })?;
        require(left.is_empty() && status.resources.is_empty(), || {
            format!("destroy leaves {left:?} and {:?}", status.resources)
        })
    }
}

struct NoCompanions;

#[async_trait::async_trait]
impl Companions for NoCompanions {
    async fn fetch(&self, path: &str) -> stackdrop_engine::Result<Result<Companion, String>> {
        Ok(Err(format!("there is no {path}")))
    }
}
