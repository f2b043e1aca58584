//! The AWS resource kinds. Each is one file, and one line in the registry below.

mod autoscaling;
mod clients;
mod ec2;
mod elbv2;
mod error;
mod iam;
mod kind;
mod lookup;
mod policy;
mod s3;
mod secretsmanager;

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_config::SdkConfig;
use stackdrop_engine::cloud::{Cloud, Created, Fault, Scope, Subject, Update};
use stackdrop_formats::lookup::Home;
use stackdrop_model::{Catalog, Observed};

use crate::clients::Regions;
use crate::kind::{AnyKind, erase};
pub use crate::s3::shared_bucket::location as bucket_location;

fn registry() -> Vec<Box<dyn AnyKind>> {
    vec![
        erase::<autoscaling::group::Group>(),
        erase::<ec2::ebs_volume::Volume>(),
        erase::<ec2::eip::Address>(),
        erase::<ec2::instance::Instance>(),
        erase::<ec2::internet_gateway::InternetGateway>(),
        erase::<ec2::key_pair::KeyPair>(),
        erase::<ec2::launch_template::LaunchTemplate>(),
        erase::<ec2::nat_gateway::NatGateway>(),
        erase::<ec2::route::Route>(),
        erase::<ec2::route_table::RouteTable>(),
        erase::<ec2::route_table_association::Association>(),
        erase::<ec2::security_group::SecurityGroup>(),
        erase::<ec2::security_group_rule::EgressRule>(),
        erase::<ec2::security_group_rule::IngressRule>(),
        erase::<ec2::subnet::Subnet>(),
        erase::<ec2::vpc::Vpc>(),
        erase::<elbv2::listener::Listener>(),
        erase::<elbv2::load_balancer::LoadBalancer>(),
        erase::<elbv2::target_group::TargetGroup>(),
        erase::<iam::instance_profile::InstanceProfile>(),
        erase::<iam::role::Role>(),
        erase::<iam::role_policy::RolePolicy>(),
        erase::<iam::service_linked_role::ServiceLinkedRole>(),
        erase::<s3::object::Object>(),
        erase::<s3::shared_bucket::SharedBucket>(),
        erase::<secretsmanager::secret::Secret>(),
    ]
}

pub fn catalog() -> Catalog {
    registry().iter().map(|kind| kind.schema()).collect()
}

/// One AWS account, in every region.
pub struct AwsCloud {
    regions: Regions,
    kinds: BTreeMap<&'static str, Box<dyn AnyKind>>,
    catalog: Catalog,
    home: Home,
}

impl AwsCloud {
    pub fn new(config: &SdkConfig, home: Home) -> Self {
        Self {
            regions: Regions::new(config, &home.account),
            kinds: registry().into_iter().map(|kind| (kind.schema().kind, kind)).collect(),
            catalog: catalog(),
            home,
        }
    }

    fn kind(&self, scope: Scope) -> Result<&dyn AnyKind, Fault> {
        self.kinds
            .get(scope.kind)
            .map(Box::as_ref)
            .ok_or_else(|| Fault::refused(format!("there is no kind {}", scope.kind)))
    }
}

#[async_trait]
impl Cloud for AwsCloud {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    async fn read(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
    ) -> Result<Vec<Vec<Observed>>, Fault> {
        Ok(self.kind(scope)?.read(&self.regions.for_reads(scope.region), subjects).await?)
    }

    async fn create(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<Created>, Fault> {
        Ok(self.kind(scope)?.create(&self.regions.for_writes(scope.region), subjects).await?)
    }

    async fn finish(&self, scope: Scope<'_>, subject: &Subject) -> Result<(), Fault> {
        Ok(self.kind(scope)?.finish(&self.regions.for_writes(scope.region), subject).await?)
    }

    async fn update(
        &self,
        scope: Scope<'_>,
        subject: &Subject,
        update: &Update,
    ) -> Result<(), Fault> {
        Ok(self
            .kind(scope)?
            .update(&self.regions.for_writes(scope.region), subject, update)
            .await?)
    }

    async fn delete(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<(), Fault> {
        Ok(self.kind(scope)?.delete(&self.regions.for_writes(scope.region), subjects).await?)
    }
}
