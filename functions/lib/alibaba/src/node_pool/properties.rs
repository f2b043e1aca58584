//! A node pool's properties, and the body that the container service takes for them.

use std::collections::BTreeSet;

use crate::kind::*;

properties! {
    NodePool {
        cluster_id: String,
        count: Option<i32>,
        node_pool_info: Info,
        scaling_group: ScalingGroup,
        kubernetes_config: KubernetesConfig,
        auto_scaling: AutoScaling,
        management: Option<Management>,
        tee_config: Option<Tee>,
    }

    Info {
        name: Option<String>,
        r#type: Option<String>,
        resource_group_id: Option<String>,
    }

    ScalingGroup {
        instance_types: Vec<String>,
        v_switch_ids: BTreeSet<String>,
        zone_ids: Vec<String>,
        desired_size: Option<i32>,
        security_group_id: Option<String>,
        key_pair: Option<String>,
        login_password: Option<SecretRef>,
        platform: Option<String>,
        image_id: Option<String>,
        image_type: Option<String>,
        system_disk_category: Option<String>,
        system_disk_size: Option<i32>,
        system_disk_performance_level: Option<String>,
        system_disk_encrypted: Option<bool>,
        data_disks: Vec<Disk>,
        instance_charge_type: Option<String>,
        period: Option<i32>,
        period_unit: Option<String>,
        auto_renew: Option<bool>,
        auto_renew_period: Option<i32>,
        spot_strategy: Option<String>,
        spot_price_limit: Vec<PriceLimit>,
        spot_instance_pools: Option<i32>,
        spot_instance_remedy: Option<bool>,
        compensate_with_on_demand: Option<bool>,
        on_demand_base_capacity: Option<i32>,
        on_demand_percentage_above_base_capacity: Option<i32>,
        multi_az_policy: Option<String>,
        scaling_policy: Option<String>,
        internet_charge_type: Option<String>,
        internet_max_bandwidth_out: Option<i32>,
        rds_instances: Vec<String>,
        soc_enabled: Option<bool>,
        security_hardening_os: Option<bool>,
    }

    Disk {
        category: Option<String>,
        size: Option<i32>,
        encrypted: Option<String>,
        performance_level: Option<String>,
        auto_snapshot_policy_id: Option<String>,
    }

    PriceLimit {
        instance_type: String,
        price_limit: String,
    }

    KubernetesConfig {
        runtime: Option<String>,
        runtime_version: Option<String>,
        cpu_policy: Option<String>,
        cms_enabled: Option<bool>,
        node_name_mode: Option<String>,
        unschedulable: Option<bool>,
        user_data: Option<String>,
        labels: BTreeSet<Label>,
        taints: BTreeSet<Taint>,
    }

    Label {
        key: String,
        value: Option<String>,
    }

    Taint {
        key: String,
        value: Option<String>,
        effect: Option<String>,
    }

    AutoScaling {
        enable: bool,
        min_instances: Option<i32>,
        max_instances: Option<i32>,
        r#type: Option<String>,
        is_bond_eip: Option<bool>,
        eip_bandwidth: Option<i32>,
        eip_internet_charge_type: Option<String>,
    }

    Management {
        enable: bool,
        auto_repair: Option<bool>,
        upgrade_config: Option<Upgrades>,
    }

    Upgrades {
        auto_upgrade: Option<bool>,
        max_unavailable: Option<i32>,
        surge: Option<i32>,
        surge_percentage: Option<i32>,
    }

    Tee {
        tee_enable: bool,
    }
}

/// ROS has several words for each way of paying, and the API one.
pub fn charge_type(written: &mut Option<String>) {
    let charge = written.get_or_insert_with(|| "PostPaid".into());
    match charge.to_lowercase().as_str() {
        "prepaid" | "prepay" | "subscription" => *charge = "PrePaid".into(),
        "postpaid" | "postpay" | "payasyougo" | "payondemand" => *charge = "PostPaid".into(),
        _ => {}
    }
}

pub fn with_effects(taints: &mut BTreeSet<Taint>) {
    let with_effect =
        |taint: Taint| Taint { effect: taint.effect.or(Some("NoSchedule".into())), ..taint };
    *taints = std::mem::take(taints).into_iter().map(with_effect).collect();
}

impl NodePool {
    /// The rules that hold for a cluster's own workers too.
    pub fn check_nodes(&self) -> Result<(), String> {
        let group = &self.scaling_group;
        require(
            group.key_pair.is_some() != group.login_password.is_some(),
            "give one of LoginPassword and KeyPair",
        )?;
        let is_prepaid = match group.instance_charge_type.as_deref() {
            Some("PrePaid") => true,
            other => {
                require(other == Some("PostPaid"), "the charge type must be PrePaid or PostPaid")
                    .map(|()| false)?
            }
        };
        let (periods, renewals): (&[i32], &[i32]) = match group.period_unit.as_deref() {
            Some("Week") => (&[1, 2, 3, 4], &[1, 2, 3]),
            Some("Year") => (&[1, 2, 3, 4, 5], &[1]),
            None | Some("Month") => {
                (&[1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 24, 36, 48, 60], &[1, 2, 3, 6, 12])
            }
            Some(_) => return Err("the period's unit must be Week, Month or Year".into()),
        };
        let is_among = |given: Option<i32>, allowed: &[i32]| {
            given.is_some_and(|given| allowed.contains(&given))
        };
        require(
            !is_prepaid || is_among(group.period, periods),
            &format!("PrePaid nodes need a period, which with that unit is one of {periods:?}"),
        )?;
        let renews = is_prepaid && group.auto_renew == Some(true);
        require(
            !renews || is_among(group.auto_renew_period, renewals),
            &format!(
                "automatic renewal needs a period, which with that unit is one of {renewals:?}"
            ),
        )?;
        let fits = |disk: &Disk| disk.size.is_none_or(|size| (40..=32_768).contains(&size));
        require(group.data_disks.iter().all(fits), "a data disk's Size must be from 40 to 32768")
    }

    /// The body of a create. Tags go on the nodes, and are how a pool is found again.
    pub async fn body(&self, client: &Alibaba, tags: &Tags) -> Result<Value> {
        let mut group = self.scaling_group.clone();
        // The API counts only in weeks and months.
        if group.period_unit.as_deref() == Some("Year") {
            (group.period, group.auto_renew_period) = (
                group.period.map(|years| years * 12),
                group.auto_renew_period.map(|years| years * 12),
            );
            group.period_unit = None;
        }
        group.period_unit = group.period_unit.or(group.period.map(|_| "Month".into()));
        let password = group.login_password.take();
        // The switches say where the nodes go.
        group.zone_ids.clear();
        group.desired_size = self.count.filter(|_| !self.auto_scaling.enable);
        let mut body = wire(&json!({
            "NodepoolInfo": self.node_pool_info, "ScalingGroup": group, "KubernetesConfig": self.kubernetes_config,
            "AutoScaling": self.auto_scaling, "Management": self.management, "TeeConfig": self.tee_config,
        }));
        body["scaling_group"]["tags"] = tag_list(tags, super::TAG);
        if let Some(password) = password {
            body["scaling_group"]["login_password"] =
                client.connection.vault.reveal(&password).await?.into();
        }
        Ok(body)
    }
}
