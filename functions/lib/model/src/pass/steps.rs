//! Groups tasks into steps, so that like work shares its calls, writes and messages.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Goal, Milestone, Step, Task};
use crate::graph::{cycle_among, sort_topologically};
use crate::{RecordKey, Schema};

/// A step's records, with a ghost for each, must fit one transaction of 100 items.
const MOST_TASKS: usize = 40;
/// Of their fields. A record holds up to five copies, and a transaction takes 4 MB.
const MOST_BYTES: usize = 512 * 1024;

pub(super) struct Node<'a> {
    /// What others wait for it by. It is the task's key, unless the record has two tasks.
    pub name: RecordKey,
    pub task: Task,
    pub bytes: usize,
    pub schema: &'a Schema,
    pub region: String,
    pub batch: Option<String>,
    /// May name records that have no task in this pass.
    pub waits: BTreeMap<RecordKey, Milestone>,
}

impl Node<'_> {
    fn removes(&self) -> bool {
        !matches!(self.task.goal, Goal::Present(_))
    }

    fn seconds_until(&self, milestone: Milestone) -> u32 {
        match milestone {
            Milestone::Exists => 0,
            Milestone::Finished if self.removes() => self.schema.seconds_to_go,
            Milestone::Finished => self.schema.seconds_to_ready,
        }
    }
}

/// Returns the steps, and the numbers of those that can start at once.
pub(super) fn group(nodes: Vec<Node>) -> (Vec<Step>, Vec<usize>) {
    let (edges, order) = acyclic_edges(&nodes);

    // Equal depth keeps the steps acyclic; an equal expected start keeps a quick task from
    // waiting on a slow neighbour's dependencies.
    let mut place = vec![(0, 0); nodes.len()];
    for &node in &order {
        for &(earlier, milestone) in &edges[node] {
            let (depth, start) = place[earlier];
            place[node].0 = place[node].0.max(depth + 1);
            place[node].1 = place[node].1.max(start + nodes[earlier].seconds_until(milestone));
        }
    }
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, node) in nodes.iter().enumerate() {
        groups
            .entry((place[index], node.schema.kind, &node.region, node.removes()))
            .or_default()
            .push(index);
    }
    let mut members = Vec::new();
    for mut group in groups.into_values() {
        group.sort_by_key(|&index| &nodes[index].batch);
        let size = MOST_TASKS.min(nodes[group[0]].schema.pace.burst as usize);
        let largest = group.iter().map(|&index| nodes[index].bytes).max().unwrap_or(0);
        let size = size.min(MOST_BYTES / largest.max(1)).max(1);
        members.extend(group.chunks(size).map(<[usize]>::to_vec));
    }
    let mut step_of = vec![0; nodes.len()];
    for (step, members) in members.iter().enumerate() {
        members.iter().for_each(|&member| step_of[member] = step);
    }

    let mut steps: Vec<Step> =
        members.iter().map(|members| step(&nodes, &edges, &step_of, members)).collect();
    let mut path = vec![0; steps.len()];
    for number in (0..steps.len()).rev() {
        path[number] =
            path[number].max(nodes[members[number][0]].seconds_until(Milestone::Finished));
        for (earlier, milestone) in steps[number].after.clone() {
            let through = nodes[members[earlier][0]].seconds_until(milestone) + 1 + path[number];
            path[earlier] = path[earlier].max(through);
            steps[earlier].next.push(number);
        }
    }
    let to_end: Vec<_> =
        members.iter().zip(&path).map(|(members, path)| place[members[0]].1 + path).collect();
    let longest = to_end.iter().copied().max().unwrap_or_default();
    steps.iter_mut().zip(to_end).for_each(|(step, to_end)| step.slack_seconds = longest - to_end);
    let mut first: Vec<_> =
        (0..steps.len()).filter(|&number| steps[number].after.is_empty()).collect();
    for numbers in steps.iter_mut().map(|step| &mut step.next).chain([&mut first]) {
        numbers.sort_by_key(|&number| Reverse(path[number]));
    }
    (steps, first)
}

type Edges = Vec<Vec<(usize, Milestone)>>;

/// Records of half-applied revisions can need each other. Such a cycle is cut, and the
/// cloud's refusals, which are retried, put its members in order.
fn acyclic_edges(nodes: &[Node]) -> (Edges, Vec<usize>) {
    let index: BTreeMap<_, _> =
        nodes.iter().enumerate().map(|(index, node)| (&node.name, index)).collect();
    let known = |(key, milestone): (&RecordKey, &Milestone)| Some((*index.get(key)?, *milestone));
    let mut edges: Edges =
        nodes.iter().map(|node| node.waits.iter().filter_map(known).collect()).collect();
    loop {
        let waits: Vec<Vec<_>> =
            edges.iter().map(|edges| edges.iter().map(|edge| edge.0).collect()).collect();
        let (order, held_up) = sort_topologically(&waits);
        if held_up.is_empty() {
            return (edges, order);
        }
        // It is cut at a delete, since a resource that is to exist cannot do without its inputs.
        let cycle = cycle_among(&waits, &held_up);
        let cut = cycle.iter().position(|&node| nodes[node].removes()).unwrap_or(0);
        edges[cycle[cut]].retain(|edge| edge.0 != cycle[(cut + 1) % cycle.len()]);
    }
}

fn step(nodes: &[Node], edges: &Edges, step_of: &[usize], members: &[usize]) -> Step {
    let mut after = BTreeMap::new();
    for &(earlier, milestone) in members.iter().flat_map(|&member| &edges[member]) {
        let strictest = after.entry(step_of[earlier]).or_insert(milestone);
        *strictest = milestone.max(*strictest);
    }
    let task = |&member: &usize| Task {
        after: edges[member].iter().map(|&(earlier, _)| nodes[earlier].task.key.clone()).collect(),
        ..nodes[member].task.clone()
    };
    Step {
        kind: nodes[members[0]].schema.kind.to_owned(),
        region: nodes[members[0]].region.clone(),
        tasks: members.iter().map(task).collect(),
        after: after.into_iter().collect(),
        next: Vec::new(),
        slack_seconds: 0,
    }
}
