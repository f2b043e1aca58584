//! EC2 says only that a resource "has a dependent object". This finds out which.

use aws_sdk_ec2::types::Filter;

use super::filter;
use crate::kind::{Aws, AwsError, FaultKind, Result, owned};

/// What holds a resource: the filters that find its interfaces, groups and subnets.
#[derive(Default)]
pub struct Holders {
    pub interfaces: Vec<Filter>,
    pub groups: Vec<Filter>,
    pub subnets: Vec<Filter>,
}

impl Holders {
    pub fn of_group(id: &str) -> Self {
        let groups = vec![
            filter("ip-permission.group-id", [id]),
            filter("egress.ip-permission.group-id", [id]),
        ];
        Self { interfaces: vec![filter("group-id", [id])], groups, ..Self::default() }
    }

    pub fn of_subnet(id: &str) -> Self {
        Self { interfaces: vec![filter("subnet-id", [id])], ..Self::default() }
    }

    pub fn of_vpc(id: &str) -> Self {
        let inside = vec![filter("vpc-id", [id])];
        Self { interfaces: inside.clone(), groups: inside.clone(), subnets: inside }
    }

    /// Passes on a delete's result, adding to a refusal the ids of what stands in the way.
    pub async fn explain<T>(
        self,
        aws: &Aws,
        outcome: std::result::Result<T, impl Into<AwsError>>,
    ) -> Result {
        let Err(AwsError(mut fault)) = outcome.map_err(Into::into) else { return Ok(()) };
        if fault.kind == FaultKind::InUse
            && let Ok(ids) = self.find(aws).await
            && !ids.is_empty()
        {
            fault.message = format!("it is held by {}. {}", ids.join(", "), fault.message);
        }
        Err(fault.into())
    }

    /// The ids that each interface and group may be known by, the most telling one first.
    pub async fn identify(self, aws: &Aws) -> Result<Vec<Vec<String>>> {
        let mut found = Vec::new();
        for interface in describe!(aws, describe_network_interfaces, self.interfaces) {
            let description = interface.description().unwrap_or_default();
            // A database's interface does not say which database it is.
            if description != "RDSNetworkInterface" {
                let host = interface.attachment().and_then(|attachment| attachment.instance_id());
                let ids =
                    [host, description.strip_prefix("ELB "), interface.network_interface_id()];
                found.push(ids.into_iter().flatten().map(str::to_owned).collect());
            }
        }
        let groups = describe!(aws, describe_security_groups, self.groups);
        found.extend(groups.iter().map(|group| vec![owned(group.group_id())]));
        Ok(found)
    }

    async fn find(self, aws: &Aws) -> Result<Vec<String>> {
        let interfaces = describe!(aws, describe_network_interfaces, self.interfaces);
        let groups = describe!(aws, describe_security_groups, self.groups);
        let subnets = describe!(aws, describe_subnets, self.subnets);
        let ids = interfaces.iter().map(|interface| interface.network_interface_id());
        let ids = ids.chain(
            groups
                .iter()
                .filter(|group| group.group_name() != Some("default"))
                .map(|group| group.group_id()),
        );
        Ok(ids.chain(subnets.iter().map(|subnet| subnet.subnet_id())).map(owned).take(10).collect())
    }
}
