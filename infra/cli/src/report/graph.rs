//! The resource graph as SVG, from left to right in the order of creation.

use std::collections::{BTreeMap, BTreeSet};

use stackdrop_model::diagnostic::shorten;
use stackdrop_model::{Graph, ResourceId};

use super::escape;

const BOX: (usize, usize) = (186, 38);
const PITCH: (usize, usize) = (236, 48);
/// More resources of one kind in one column than this share a box.
const MOST_APART: usize = 3;

pub fn draw(graph: &Graph, troubled: &BTreeSet<&ResourceId>) -> String {
    let (mut depths, mut alike) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for id in graph.order().unwrap_or_default() {
        let resource = &graph.resources[id];
        let depth =
            resource.dependencies().map(|(other, _)| depths[&other] + 1).max().unwrap_or(0usize);
        depths.insert(id.clone(), depth);
        alike.entry((depth, resource.kind.as_str())).or_default().push(id);
    }
    let (mut places, mut heights, mut boxes) = (BTreeMap::new(), BTreeMap::new(), String::new());
    for (&(depth, kind), ids) in &alike {
        for members in ids.chunks(if ids.len() > MOST_APART { ids.len() } else { 1 }) {
            let row = heights.entry(depth).or_insert(0);
            let (x, y) = (depth * PITCH.0 + 2, *row * PITCH.1 + 2);
            *row += 1;
            places.extend(members.iter().map(|id| (*id, (x, y + BOX.1 / 2))));
            let name = match members {
                [only] => graph.short_name(only).to_owned(),
                _ => format!("{} resources", members.len()),
            };
            let class =
                if members.iter().any(|id| troubled.contains(id)) { "troubled" } else { "" };
            let names = Vec::from_iter(members.iter().take(20).map(|id| id.as_str())).join("\n");
            let [names, name, kind] = [
                names,
                shorten(&name, 25),
                shorten(kind.rsplit(['/', ':']).next().unwrap_or(kind), 28),
            ]
            .map(escape);
            boxes += &format!(
                r#"<g class="{class}" transform="translate({x} {y})"><title>{names}</title><rect width="{}" height="{}" rx="5"/><text x="8" y="16">{name}</text><text class="muted" x="8" y="31">{kind}</text></g>"#,
                BOX.0, BOX.1
            );
        }
    }
    let edges = graph.resources.iter().flat_map(|(id, resource)| {
        resource
            .dependencies()
            .filter_map(|(other, _)| Some((*places.get(&other)?, *places.get(id)?)))
            .collect::<Vec<_>>()
    });
    let curve = |((left, from), (right, to)): ((usize, usize), (usize, usize))| {
        let (left, middle) = (left + BOX.0, (left + BOX.0 + right) / 2);
        format!(r#"<path d="M{left} {from}C{middle} {from} {middle} {to} {right} {to}"/>"#)
    };
    let edges: String = BTreeSet::from_iter(edges).into_iter().map(curve).collect();
    let (width, height) = (
        (heights.len() * PITCH.0).saturating_sub(PITCH.0 - BOX.0 - 4),
        heights.values().max().unwrap_or(&0) * PITCH.1,
    );
    // It shrinks to fit the page, but not so far that it cannot be read.
    format!(
        r#"<div class="scroll"><svg role="img" aria-label="The resource graph" viewBox="0 0 {width} {height}" style="width:100%;max-width:{width}px;min-width:{}px">{edges}{boxes}</svg></div>"#,
        width * 3 / 4
    )
}
