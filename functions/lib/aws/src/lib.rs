//! The AWS resource kinds. Each is one file, and one line in the registry below.

#[macro_use]
mod blocks;

mod attributes;
mod autoscaling;
mod clients;
mod dynamodb;
mod ec2;
mod elbv2;
mod error;
mod iam;
mod kind;
mod kms;
mod lookup;
mod policy;
mod rds;
mod resourcegroups;
mod s3;
mod secretsmanager;
mod sqs;
mod ssm;

use std::sync::Arc;

use aws_config::SdkConfig;
use stackdrop_engine::cloud::Scope;
use stackdrop_formats::lookup::Home;
use stackdrop_model::Catalog;

use crate::clients::Regions;
use crate::kind::{Aws, Kinds, Provider, erase};
pub use crate::s3::place::location as bucket_location;
use crate::s3::setting::Configured;
pub use crate::secretsmanager::current_version;

fn registry() -> Kinds<Aws> {
    Kinds::from_iter([
        erase::<_, autoscaling::group::Group>(),
        erase::<_, dynamodb::table::Table>(),
        erase::<_, ec2::ebs_volume::Volume>(),
        erase::<_, ec2::eip::Address>(),
        erase::<_, ec2::instance::Instance>(),
        erase::<_, ec2::internet_gateway::InternetGateway>(),
        erase::<_, ec2::key_pair::KeyPair>(),
        erase::<_, ec2::launch_template::LaunchTemplate>(),
        erase::<_, ec2::nat_gateway::NatGateway>(),
        erase::<_, ec2::network_interface::Interface>(),
        erase::<_, ec2::route::Route>(),
        erase::<_, ec2::route_table::RouteTable>(),
        erase::<_, ec2::route_table_association::Association>(),
        erase::<_, ec2::security_group::SecurityGroup>(),
        erase::<_, ec2::security_group_rule::EgressRule>(),
        erase::<_, ec2::security_group_rule::IngressRule>(),
        erase::<_, ec2::subnet::Subnet>(),
        erase::<_, ec2::vpc::Vpc>(),
        erase::<_, elbv2::listener::Listener>(),
        erase::<_, elbv2::load_balancer::LoadBalancer>(),
        erase::<_, elbv2::target_group::TargetGroup>(),
        erase::<_, iam::instance_profile::InstanceProfile>(),
        erase::<_, iam::policy::ManagedPolicy>(),
        erase::<_, iam::role::Role>(),
        erase::<_, iam::role_policy::RolePolicy>(),
        erase::<_, iam::role_policy_attachment::Attachment>(),
        erase::<_, iam::service_linked_role::ServiceLinkedRole>(),
        erase::<_, kms::alias::Alias>(),
        erase::<_, kms::key::Key>(),
        erase::<_, rds::instance::Database>(),
        erase::<_, rds::subnet_group::SubnetGroup>(),
        erase::<_, resourcegroups::group::Group>(),
        erase::<_, s3::bucket::Bucket>(),
        erase::<_, s3::object::Object>(),
        erase::<_, s3::shared_bucket::SharedBucket>(),
        erase::<_, secretsmanager::derived_secret::DerivedSecret>(),
        erase::<_, secretsmanager::secret::Secret>(),
        erase::<_, sqs::queue::Queue>(),
        erase::<_, ssm::parameter::Parameter>(),
        erase::<_, Configured<s3::acl::Acl>>(),
        erase::<_, Configured<s3::encryption::Encryption>>(),
        erase::<_, Configured<s3::ownership_controls::OwnershipControls>>(),
        erase::<_, Configured<s3::policy::BucketPolicy>>(),
        erase::<_, Configured<s3::public_access_block::PublicAccessBlock>>(),
        erase::<_, Configured<s3::versioning::Versioning>>(),
        erase::<_, Configured<s3::website::Website>>(),
    ])
}

pub fn catalog() -> Catalog {
    registry().catalog
}

/// One AWS account, in every region.
pub struct AwsCloud {
    regions: Regions,
    kinds: Kinds<Aws>,
    home: Home,
}

impl AwsCloud {
    pub fn new(config: &SdkConfig, home: Home) -> Self {
        Self { regions: Regions::new(config, None, &home), kinds: registry(), home }
    }

    /// With a team's role in `config`, and the installation's in `own`.
    pub fn for_team(config: &SdkConfig, own: &SdkConfig, home: Home) -> Self {
        Self { regions: Regions::new(config, Some(own), &home), kinds: registry(), home }
    }
}

impl Provider for AwsCloud {
    type Client = Aws;

    fn kinds(&self) -> &Kinds<Aws> {
        &self.kinds
    }

    fn client(&self, scope: Scope, writes: bool) -> Arc<Aws> {
        if writes {
            self.regions.for_writes(scope.region)
        } else {
            self.regions.for_reads(scope.region)
        }
    }
}
