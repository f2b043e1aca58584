//! A cluster's properties, their rules, and the body of CreateCluster.

use std::collections::BTreeSet;

use ipnet::IpNet;

use crate::kind::*;
use crate::node_pool::properties::{
    Disk, Info, KubernetesConfig, ScalingGroup, Taint, charge_type, with_effects,
};
use crate::node_pool::{NodePool, TAG};

/// The pool that holds the workers which the cluster's own properties ask for.
pub const WORKERS: &str = "stackdrop-workers";
const NETWORK_ADDONS: [&str; 3] = ["flannel", "terway-eniip", "terway"];

properties! {
    Cluster {
        name: String,
        vpc_id: String,
        v_switch_ids: BTreeSet<String>,
        zone_ids: Vec<String>,
        pod_vswitch_ids: BTreeSet<String>,
        container_cidr: Option<String>,
        service_cidr: Option<String>,
        node_cidr_mask: Option<String>,
        ip_stack: Option<String>,
        proxy_mode: Option<String>,
        snat_entry: Option<bool>,
        endpoint_public_access: bool,
        security_group_id: Option<String>,
        is_enterprise_security_group: Option<bool>,
        cluster_spec: Option<String>,
        kubernetes_version: Option<String>,
        encryption_provider_key: Option<String>,
        addons: Vec<Addon>,
        load_balancer_spec: Option<String>,
        charge_type: Option<String>,
        period: Option<i32>,
        period_unit: Option<String>,
        resource_group_id: Option<String>,
        time_zone: Option<String>,
        deletion_protection: bool,
        delete_options: Vec<DeleteOption>,
        disable_rollback: Option<bool>,
        timeout_mins: Option<i32>,

        num_of_nodes: Option<i32>,
        worker_instance_types: Vec<String>,
        worker_instance_charge_type: Option<String>,
        worker_period: Option<i32>,
        worker_period_unit: Option<String>,
        worker_auto_renew: bool,
        worker_auto_renew_period: Option<i32>,
        worker_system_disk_category: Option<String>,
        worker_system_disk_size: Option<i32>,
        worker_data_disk: bool,
        worker_data_disks: Vec<Disk>,
        login_password: Option<SecretRef>,
        key_pair: Option<String>,
        cloud_monitor_flags: bool,
        taint: BTreeSet<Taint>,
        platform: Option<String>,
        image_type: Option<String>,
        runtime: Runtime,
        user_data: Option<String>,
        node_name_mode: Option<String>,

        /// Set by the reader when the template asks for the attribute `Nodes`, which takes a call.
        lists_nodes: bool,
    }

    Addon {
        name: String,
        config: Option<String>,
        version: Option<String>,
        disabled: Option<bool>,
    }

    DeleteOption {
        resource_type: String,
        delete_mode: String,
    }

    Runtime {
        name: Option<String>,
        version: Option<String>,
    }
}

fn fill(field: &mut Option<String>, default: &str) {
    field.get_or_insert_with(|| default.into());
}

impl Cluster {
    fn network_addons(&self) -> Vec<&str> {
        let installed = self
            .addons
            .iter()
            .filter(|addon| addon.disabled != Some(true))
            .map(|addon| addon.name.as_str());
        installed.filter(|name| NETWORK_ADDONS.contains(name)).collect()
    }

    /// The spec's defaults are sent, since the API's own differ.
    pub(super) fn fill_defaults(&mut self) {
        if self.network_addons().is_empty() {
            let name = NETWORK_ADDONS[usize::from(!self.pod_vswitch_ids.is_empty())];
            self.addons.push(Addon { name: name.into(), ..Addon::default() });
        }
        self.addons.sort();
        if self.network_addons() == ["flannel"] {
            fill(&mut self.container_cidr, "172.16.0.0/16");
        }
        fill(&mut self.service_cidr, "172.19.0.0/20");
        fill(&mut self.cluster_spec, "ack.standard");
        self.proxy_mode.get_or_insert_with(|| "iptables".into()).make_ascii_lowercase();
        self.snat_entry.get_or_insert(true);
        self.disable_rollback.get_or_insert(true);
        self.timeout_mins.get_or_insert(60);
        with_effects(&mut self.taint);
        charge_type(&mut self.charge_type);
        if !self.worker_instance_types.is_empty() {
            self.num_of_nodes.get_or_insert(3);
            charge_type(&mut self.worker_instance_charge_type);
            fill(&mut self.worker_period_unit, "Month");
            fill(&mut self.worker_system_disk_category, "cloud_efficiency");
            self.worker_system_disk_size.get_or_insert(120);
        }
    }

    pub(super) fn check_rules(&self) -> Result<(), String> {
        let is_name = self.name.chars().all(|c| c.is_alphanumeric() || c == '-')
            && !self.name.starts_with('-');
        require(
            self.name == UNKNOWN || (is_name && self.name.chars().count() <= 63),
            "Name takes 1 to 63 letters, digits and hyphens",
        )?;
        require(!self.v_switch_ids.is_empty(), "VSwitchIds is required")?;
        require(
            self.num_of_nodes.is_none_or(|count| (0..=300).contains(&count)),
            "NumOfNodes must be from 0 to 300",
        )?;
        require(
            matches!(self.proxy_mode.as_deref(), Some("iptables" | "ipvs" | "nftables")),
            "ProxyMode must be iptables, ipvs or nftables",
        )?;
        let is_pro = self.cluster_spec.as_ref().is_some_and(|spec| spec.starts_with("ack.pro."));
        require(
            is_pro || self.cluster_spec.as_deref() == Some("ack.standard"),
            "ClusterSpec must be ack.standard or ack.pro.small",
        )?;
        require(
            is_pro || self.encryption_provider_key.is_none(),
            "EncryptionProviderKey needs `ClusterSpec: ack.pro.small`",
        )?;
        require(self.network_addons().len() == 1, "Addons may hold only one network plug-in")?;
        require(
            self.network_addons() == ["flannel"] || !self.pod_vswitch_ids.is_empty(),
            "the Terway plug-in needs PodVswitchIds",
        )?;
        require(
            self.key_pair.is_none() || self.login_password.is_none(),
            "give one of LoginPassword and KeyPair",
        )?;
        require(
            self.timeout_mins.is_none_or(|minutes| (1..=1440).contains(&minutes)),
            "TimeoutMins must be from 1 to 1440",
        )?;
        require(
            self.worker_data_disks
                .iter()
                .all(|disk| disk.category.is_some() && disk.size.is_some()),
            "each of WorkerDataDisks needs Category and Size",
        )?;
        let [containers, services] =
            [("ContainerCidr", &self.container_cidr), ("ServiceCidr", &self.service_cidr)].map(
                |(name, block)| {
                    block
                        .as_ref()
                        .filter(|block| *block != UNKNOWN)
                        .map(|block| {
                            block.parse::<IpNet>().map_err(|_| {
                                format!("{name} is not a CIDR block; write it as in 172.16.0.0/16")
                            })
                        })
                        .transpose()
                },
            );
        let overlap = containers?
            .zip(services?)
            .is_some_and(|(one, other)| one.contains(&other) || other.contains(&one));
        require(!overlap, "ContainerCidr and ServiceCidr overlap; change one of them")?;
        self.workers().map_or(Ok(()), |workers| workers.check_nodes())
    }

    /// The API has deprecated the cluster's own fields for its workers, in favour of a pool.
    pub(super) fn workers(&self) -> Option<NodePool> {
        let own = self.clone();
        let scaling_group = ScalingGroup {
            instance_types: own.worker_instance_types,
            v_switch_ids: own.v_switch_ids,
            instance_charge_type: own.worker_instance_charge_type,
            period: own.worker_period,
            period_unit: own.worker_period_unit,
            auto_renew: Some(own.worker_auto_renew),
            auto_renew_period: own.worker_auto_renew_period,
            system_disk_category: own.worker_system_disk_category,
            system_disk_size: own.worker_system_disk_size,
            data_disks: if own.worker_data_disk { own.worker_data_disks } else { Vec::new() },
            key_pair: own.key_pair,
            login_password: own.login_password,
            platform: own.platform,
            image_type: own.image_type,
            ..ScalingGroup::default()
        };
        let kubernetes_config = KubernetesConfig {
            cms_enabled: Some(own.cloud_monitor_flags),
            taints: own.taint,
            runtime: own.runtime.name,
            runtime_version: own.runtime.version,
            user_data: own.user_data,
            node_name_mode: own.node_name_mode,
            ..KubernetesConfig::default()
        };
        let node_pool_info = Info { name: Some(WORKERS.into()), ..Info::default() };
        let pool = NodePool {
            count: own.num_of_nodes,
            node_pool_info,
            scaling_group,
            kubernetes_config,
            ..NodePool::default()
        };
        (!self.worker_instance_types.is_empty()).then_some(pool)
    }

    pub(super) async fn body(&self, client: &Alibaba, token: &str, tags: &Tags) -> Result<Value> {
        let is_prepaid = self.charge_type.as_deref() == Some("PrePaid");
        let months = self.period.map(|period| {
            if self.period_unit.as_deref() == Some("Year") { period * 12 } else { period }
        });
        // `disable_rollback` is not sent: the API reads it the other way round from ROS.
        let mut body = wire(&json!({
            "name": self.name, "region_id": client.region, "cluster_type": "ManagedKubernetes", "profile": "Default", "client_token": token,
            "vpcid": self.vpc_id, "vswitch_ids": self.v_switch_ids, "pod_vswitch_ids": self.pod_vswitch_ids,
            "container_cidr": self.container_cidr, "service_cidr": self.service_cidr, "node_cidr_mask": self.node_cidr_mask,
            "ip_stack": self.ip_stack, "proxy_mode": self.proxy_mode, "snat_entry": self.snat_entry,
            "endpoint_public_access": self.endpoint_public_access, "security_group_id": self.security_group_id,
            // It says what sort of group to make, so it has no part where one is given.
            "is_enterprise_security_group": self.security_group_id.is_none().then_some(self.is_enterprise_security_group != Some(false)),
            "cluster_spec": self.cluster_spec, "kubernetes_version": self.kubernetes_version,
            "encryption_provider_key": self.encryption_provider_key, "addons": self.addons, "load_balancer_spec": self.load_balancer_spec,
            "charge_type": self.charge_type, "period": months.filter(|_| is_prepaid), "period_unit": is_prepaid.then_some("Month"),
            "resource_group_id": self.resource_group_id, "timezone": self.time_zone, "deletion_protection": self.deletion_protection,
            "timeout_mins": self.timeout_mins,
        }));
        body["tags"] = tag_list(tags, TAG);
        if let Some(workers) = self.workers() {
            body["nodepools"] = json!([workers.body(client, &Tags::new()).await?]);
        }
        Ok(body)
    }
}
