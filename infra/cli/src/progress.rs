//! What a run is doing: a line for each change of state, and in a terminal a live list under them.

use std::collections::BTreeMap;
use std::time::Instant;

use stackdrop_model::status::{Outcome, ResourceState, Status};

use crate::terminal::{Footer, Tone, warn};

const MOST_LIVE_ROWS: usize = 12;

/// A resource's id, kind and physical id. A replacement has two for a while.
type Key = (String, String, Option<String>);

pub struct Progress {
    started: Instant,
    seen: BTreeMap<Key, ResourceState>,
    /// When each id that is being worked on was first seen to be.
    busy_since: BTreeMap<String, Instant>,
    has_told_of_queue: bool,
    footer: Footer,
}

fn states(status: &Status) -> BTreeMap<Key, ResourceState> {
    status
        .resources
        .iter()
        .map(|resource| {
            (
                (resource.id.to_string(), resource.kind.clone(), resource.physical_id.clone()),
                resource.state,
            )
        })
        .collect()
}

/// What became of a resource that the status no longer lists as it did.
fn fate(status: &Status, kind: &str, physical_id: &String) -> &'static str {
    if status.released.contains(physical_id) {
        "released"
    } else if status
        .resources
        .iter()
        .any(|other| other.kind == kind && other.physical_id.as_ref() == Some(physical_id))
    {
        "moved"
    } else {
        "removed"
    }
}

fn is_busy(state: ResourceState) -> bool {
    matches!(state, ResourceState::Creating | ResourceState::Updating | ResourceState::Deleting)
}

impl Progress {
    pub fn new(before: &Status) -> Self {
        Self {
            started: Instant::now(),
            seen: states(before),
            busy_since: BTreeMap::new(),
            has_told_of_queue: false,
            footer: Footer::default(),
        }
    }

    pub fn show(&mut self, status: &Status, request: &str) {
        let result = status.request(request).map(|request| request.result);
        let is_behind = result == Some(Outcome::Waiting)
            && status.requests.iter().any(|other| other.result == Outcome::Running);
        if is_behind && !std::mem::replace(&mut self.has_told_of_queue, true) {
            self.hide();
            warn("An earlier run is under way. This request starts when that has ended.");
        }
        let (now, elapsed) = (states(status), self.started.elapsed().as_secs());
        let removed = self.seen.keys().filter(|key| !now.contains_key(key)).map(|key| (key, None));
        let changed = now
            .iter()
            .filter(|(key, state)| self.seen.get(key) != Some(state))
            .map(|(key, state)| (key, Some(*state)));
        for ((id, kind, physical_id), state) in removed.chain(changed) {
            // It is told of once, when its record has gone.
            if state == Some(ResourceState::Releasing) {
                continue;
            }
            let tone = match state {
                Some(state) if is_busy(state) && self.footer.is_live() => continue,
                Some(ResourceState::Failed | ResourceState::Missing) => Tone::Bad,
                _ => Tone::Good,
            };
            if let Some(physical_id) = physical_id {
                let state = state.map_or_else(
                    || fate(status, kind, physical_id).into(),
                    |state| state.to_string(),
                );
                self.footer.above(tone, format!("{elapsed:>4}s  {state:8}  {id}  {physical_id}"));
            }
        }
        self.seen = now;

        let busy =
            Vec::from_iter(status.resources.iter().filter(|resource| is_busy(resource.state)));
        let since = |id: String| {
            (id.clone(), self.busy_since.get(&id).copied().unwrap_or_else(Instant::now))
        };
        self.busy_since = busy.iter().map(|resource| since(resource.id.to_string())).collect();
        let mut rows = Vec::from_iter(busy.iter().take(MOST_LIVE_ROWS).map(|resource| {
            let (seconds, waits) = (
                self.busy_since[resource.id.as_str()].elapsed().as_secs(),
                resource.waiting_for.as_ref(),
            );
            format!(
                "{seconds:>4}s  {:8}  {}{}",
                resource.state,
                resource.id,
                waits.map(|what| format!("  ({what})")).unwrap_or_default()
            )
        }));
        let pending = status
            .resources
            .iter()
            .filter(|resource| resource.state == ResourceState::Pending)
            .count();
        rows.push(format!(
            "{elapsed:>4}s  {} is {}: {} in progress, {pending} to come",
            status.stack,
            status.state,
            busy.len()
        ));
        self.footer.draw(&rows);
    }

    /// Makes room for other output.
    pub fn hide(&mut self) {
        self.footer.draw(&[]);
    }
}
