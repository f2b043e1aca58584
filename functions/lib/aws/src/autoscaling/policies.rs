//! A group's nested fields: what it launches, and how it replaces instances.

use aws_sdk_autoscaling::types as sdk;

use crate::kind::Put;

blocks! {
    Template to [sdk::LaunchTemplateSpecification] from [sdk::LaunchTemplateSpecification] {
        id = launch_template_id: Option<String>,
        name = launch_template_name: Option<String>,
        version: Option<String>,
    }

    MixedInstances to [sdk::MixedInstancesPolicy] from [sdk::MixedInstancesPolicy] {
        instances_distribution: Option<Distribution>,
        launch_template: Option<MixedTemplate>,
    }

    Distribution to [sdk::InstancesDistribution] from [sdk::InstancesDistribution] {
        on_demand_allocation_strategy: Option<String>,
        on_demand_base_capacity: Option<i32>,
        on_demand_percentage_above_base_capacity: Option<i32>,
        spot_allocation_strategy: Option<String>,
        spot_instance_pools: Option<i32>,
        spot_max_price: Option<String>,
    }

    MixedTemplate to [sdk::LaunchTemplate] from [sdk::LaunchTemplate] {
        launch_template_specification: Option<Specification>,
        r#override = overrides: Vec<Override>,
    }

    Specification to [sdk::LaunchTemplateSpecification] from [sdk::LaunchTemplateSpecification] {
        launch_template_id: Option<String>,
        launch_template_name: Option<String>,
        version: Option<String>,
    }

    Override to [sdk::LaunchTemplateOverrides] from [sdk::LaunchTemplateOverrides] {
        instance_type: Option<String>,
        weighted_capacity: Option<String>,
    }

    Maintenance to [sdk::InstanceMaintenancePolicy] from [sdk::InstanceMaintenancePolicy] {
        max_healthy_percentage: Option<i32>,
        min_healthy_percentage: Option<i32>,
    }

    Refresh to [] from [] {
        preferences: Option<Preferences>,
        strategy: String,
    }

    Preferences to [sdk::RefreshPreferences] from [] {
        checkpoint_delay: Option<i32>,
        checkpoint_percentages: Vec<i32>,
        instance_warmup: Option<i32>,
        max_healthy_percentage: Option<i32>,
        min_healthy_percentage: Option<i32>,
        scale_in_protected_instances: Option<String>,
        standby_instances: Option<String>,
    }
}

// AWS gives back a template's id and its name, and takes only one of them.

impl Template {
    pub fn request(&self) -> sdk::LaunchTemplateSpecification {
        Self { name: self.name.clone().filter(|_| self.id.is_none()), ..self.clone() }.put()
    }
}

impl MixedInstances {
    pub fn request(&self) -> sdk::MixedInstancesPolicy {
        let mut policy: sdk::MixedInstancesPolicy = self.put();
        if let Some(named) = policy
            .launch_template
            .as_mut()
            .and_then(|template| template.launch_template_specification.as_mut())
        {
            named.launch_template_name.take_if(|_| named.launch_template_id.is_some());
        }
        policy
    }
}
