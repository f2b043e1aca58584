//! The `dedicatedVPC`, `existingVPC` and `bastionHost` sections.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::Ipv4Net;

use super::service::Volume;
use super::shapes;
use crate::field::{Field, Located, parse_text};

pub enum Network {
    Dedicated { block: Ipv4Net, zones: Vec<Zone> },
    Existing { subnet: Option<Located>, ssh_groups: Vec<Located> },
}

pub struct Zone {
    pub name: Located,
    pub private: Ipv4Net,
    pub public: Ipv4Net,
}

pub struct Bastion {
    pub subnet: Option<Located>,
    pub allowed: BTreeSet<Ipv4Net>,
    pub root_volume: Volume,
}

pub fn parse(
    spec: &Field,
    dedicated: &Field,
    existing: &Field,
    bastion: &Field,
    region: &str,
) -> (Option<Network>, Option<Bastion>) {
    let [block, zones, private, public, old_allowed] = dedicated.fields([
        "vpcCIDRBlock",
        "availabilityZones",
        "privateSubnetCIDRBlocks",
        "publicSubnetCIDRBlocks",
        "bastionAllowedSSHCIDRBlocks",
    ]);
    let [subnet, ssh_groups] = existing.fields(["subnetID", "allowedSSHSecurityGroupIDs"]);
    let as_dedicated =
        parse_dedicated(&block.required(), [zones, private, public].map(Field::required), region);
    let as_existing = Network::Existing {
        subnet: shapes::id(&subnet.required(), "subnet-"),
        ssh_groups: shapes::ids(&ssh_groups, "sg-"),
    };
    let network = match (dedicated.is_present(), existing.is_present()) {
        (true, false) => Some(as_dedicated),
        (false, true) => Some(as_existing),
        (true, true) => {
            existing.refuse("give dedicatedVPC or existingVPC, not both");
            None
        }
        (false, false) => {
            if spec.is_present() && !dedicated.is_excused() && !existing.is_excused() {
                spec.refuse("give either dedicatedVPC or existingVPC");
            }
            None
        }
    };

    let [subnet, allowed, root_volume] =
        bastion.fields(["subnetID", "allowedSSHCIDRBlocks", "rootVolume"]);
    if dedicated.is_present() && subnet.is_present() {
        subnet.refuse(
            "in a dedicatedVPC the bastion gets a public subnet of its own; remove this field",
        );
    }
    let subnet = if existing.is_present() { subnet.required() } else { subnet };
    let allowed = if old_allowed.is_present() { allowed } else { allowed.required() };
    let bastion = (bastion.is_present() || old_allowed.is_present()).then(|| Bastion {
        subnet: shapes::id(&subnet, "subnet-"),
        allowed: [allowed, old_allowed].iter().flat_map(allowed_blocks).collect(),
        root_volume: Volume::parse_root(&root_volume, region, 10),
    });
    (network, bastion)
}

/// A list, a list of lists, or one string with commas.
fn allowed_blocks(field: &Field) -> Vec<Ipv4Net> {
    let texts = field
        .some_items()
        .into_iter()
        .flat_map(|item| item.some_items())
        .filter_map(|item| item.verbatim());
    let parts = texts.flat_map(|text| {
        text.trim_matches(['[', ']'])
            .split(',')
            .map(|part| text.with(part.to_owned()))
            .collect::<Vec<_>>()
    });
    parts
        .filter_map(|part| parse_text(&part, field.report, shapes::block))
        .map(|block| block.value)
        .collect()
}

fn parse_dedicated(block: &Field, [zones, private, public]: [Field; 3], region: &str) -> Network {
    let report = block.report;
    let block = shapes::network_block(block);
    let zone = |item: &Field| {
        item.matching(&format!("a zone such as {region}a"), |text| {
            shapes::is_lower_name(text, "-") && text.starts_with(region) && text != region
        })
    };
    let names: Vec<_> = zones.some_items().iter().map(zone).collect();
    let mut seen = BTreeSet::new();
    for name in names.iter().flatten().filter(|name| !seen.insert(name.as_str())) {
        name.refuse(report, format!("{} is listed twice", name.value));
    }

    let [private, public] = [private, public].map(|field| {
        let blocks: Vec<_> = field.some_items().iter().map(shapes::network_block).collect();
        if blocks.len() != names.len() && !blocks.is_empty() && !names.is_empty() {
            field.refuse(format!(
                "it lists {} blocks for {} zones; give one for each zone",
                blocks.len(),
                names.len()
            ));
        }
        blocks
    });
    let subnets: Vec<_> = private.iter().chain(&public).flatten().collect();
    // Blocks overlap only by nesting. These give the first subnet that is a block, and that is in one.
    let [mut first_as, mut first_in]: [BTreeMap<Ipv4Net, usize>; 2] = Default::default();
    for (index, subnet) in subnets.iter().enumerate() {
        if let Some(vpc) = block.as_ref().filter(|vpc| !vpc.contains(&subnet.value)) {
            subnet.refuse(report, format!("{} lies outside the VPC's {}", subnet.value, vpc.value));
        }
        let mut earliest = first_in.get(&subnet.value).copied().unwrap_or(index);
        for outer in std::iter::successors(Some(subnet.value), Ipv4Net::supernet) {
            earliest = earliest.min(first_as.get(&outer).copied().unwrap_or(index));
            first_in.entry(outer).or_insert(index);
        }
        first_as.entry(subnet.value).or_insert(index);
        if earliest < index {
            let other = subnets[earliest];
            subnet.refuse(
                report,
                format!("{} overlaps {} on line {}", subnet.value, other.value, other.at.line),
            );
        }
    }

    let at = |blocks: &[Option<Located<Ipv4Net>>], index: usize| {
        blocks.get(index).cloned().flatten().unwrap_or_default().value
    };
    let zone = |(index, name): (usize, Option<Located>)| {
        Some(Zone { name: name?, private: at(&private, index), public: at(&public, index) })
    };
    Network::Dedicated {
        block: block.unwrap_or_default().value,
        zones: names.into_iter().enumerate().filter_map(zone).collect(),
    }
}
