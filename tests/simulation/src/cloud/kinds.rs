//! Made-up kinds, one for each way of being found, waited for and replaced.

use stackdrop_model::schema::Data;
use stackdrop_model::{Catalog, Identity, Pace, Schema};

pub const NETWORK: &str = "test/Network";
pub const SUBNET: &str = "test/Subnet";
pub const RULE: &str = "test/Rule";
pub const ROLE: &str = "test/Role";
pub const SERVER: &str = "test/Server";
pub const DISK: &str = "test/Disk";

/// The fields that hold another resource's id, and so stop it from being deleted.
pub const HOLDING_FIELDS: [&str; 4] = ["network", "peer", "subnet", "role"];

pub fn catalog() -> Catalog {
    [
        Schema {
            replaces: &["range"],
            retags_together: true,
            ..Schema::new(NETWORK, Identity::Tag)
        },
        Schema {
            replaces: &["network", "block"],
            unique: &["network"],
            exclusive_block: Some("block"),
            ..Schema::new(SUBNET, Identity::Tag)
        },
        Schema {
            tagged: false,
            parent: Some("network"),
            replaces: &["network", "port", "peer"],
            batch_by: &["network"],
            ..Schema::new(RULE, Identity::Child)
        },
        Schema {
            replaces: &["name", "path"],
            unique: &["name"],
            stand_in: Some("name"),
            volatile_outputs: &["version"],
            ..Schema::new(ROLE, Identity::Name)
        },
        Schema {
            replaces: &["subnet"],
            awaits_ready: &["disk"],
            loose: &["disk", "roleVersion"],
            seconds_to_ready: 8,
            seconds_to_go: 4,
            pace: Pace::new(5, 2.0),
            ..Schema::new(SERVER, Identity::Token)
        },
        Schema {
            data: Data::Store,
            replaces: &["zone", "network"],
            grows: &["size"],
            seconds_to_ready: 2,
            ..Schema::new(DISK, Identity::Token)
        },
    ]
    .into_iter()
    .collect()
}
