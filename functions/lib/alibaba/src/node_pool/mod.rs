//! `ALIYUN::CS::ClusterNodePool`

pub mod properties;

use std::collections::BTreeSet;

pub use self::properties::NodePool;
use self::properties::{Label, Taint, charge_type, with_effects};
use crate::kind::*;

pub const TAG: [&str; 2] = ["key", "value"];

/// A cluster that is gone has none.
pub async fn pools_of(client: &Alibaba, cluster: &str) -> Result<Vec<Value>> {
    let request =
        Request::rest("DescribeClusterNodePools", Method::GET, &["clusters", cluster, "nodepools"]);
    Ok(items(&or_absent(client.send(request).await)?.unwrap_or_default()["nodepools"]).to_vec())
}

pub fn condition(pool: &Value) -> Condition {
    let status = &pool["status"];
    let [healthy, failed] =
        ["healthy_nodes", "failed_nodes"].map(|count| status[count].as_i64().unwrap_or_default());
    match status["state"].as_str().unwrap_or_default() {
        "deleting" => Condition::Deleting,
        "failed" => Condition::Failed(
            "the node pool failed; its tasks in the ACK console give the cause".into(),
        ),
        "active" if failed > 0 && healthy == 0 => Condition::Failed(format!(
            "all {failed} of the pool's nodes failed to join; its tasks in the ACK console give the cause"
        )),
        "active" => Condition::Ready,
        state => {
            Condition::Pending(format!("the node pool is {state}, with {healthy} healthy nodes"))
        }
    }
}

pub async fn add(client: &Alibaba, cluster: &str, body: Value) -> Result<Value> {
    let request =
        Request::rest("CreateClusterNodePool", Method::POST, &["clusters", cluster, "nodepools"]);
    client.send(request.body(body)).await
}

pub async fn modify(client: &Alibaba, cluster: &str, pool: &str, body: Value) -> Result {
    let request = Request::rest(
        "ModifyClusterNodePool",
        Method::PUT,
        &["clusters", cluster, "nodepools", pool],
    );
    client.send(request.body(body)).await.map(drop)
}

pub fn number(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// What is declared, with the properties that the API gives back in a form that can be compared.
fn live(pool: &Value, declared: &NodePool) -> Live<NodePool> {
    let (mut spec, group, config) =
        (declared.clone(), &pool["scaling_group"], &pool["kubernetes_config"]);
    let scaling = &pool["auto_scaling"];
    spec.node_pool_info.name = text(&pool["nodepool_info"]["name"]);
    spec.auto_scaling.enable = scaling["enable"] == true;
    if spec.auto_scaling.enable {
        (spec.auto_scaling.min_instances, spec.auto_scaling.max_instances) =
            (number(&scaling["min_instances"]), number(&scaling["max_instances"]));
    } else {
        spec.count = number(&group["desired_size"]).or(number(&pool["status"]["total_nodes"]));
    }
    spec.scaling_group.instance_types = texts(&group["instance_types"]);
    spec.scaling_group.v_switch_ids = texts(&group["vswitch_ids"]);
    spec.scaling_group.system_disk_category = text(&group["system_disk_category"]);
    spec.scaling_group.system_disk_size = number(&group["system_disk_size"]);
    spec.scaling_group.key_pair = text(&group["key_pair"]);
    let key = |entry: &Value| text(&entry["key"]).unwrap_or_default();
    spec.kubernetes_config.labels = items(&config["labels"])
        .iter()
        .map(|label| Label { key: key(label), value: text(&label["value"]) })
        .collect();
    let taint = |taint: &Value| Taint {
        key: key(taint),
        value: text(&taint["value"]),
        effect: text(&taint["effect"]),
    };
    spec.kubernetes_config.taints = items(&config["taints"]).iter().map(taint).collect();
    Live {
        condition: condition(pool),
        ..Live::new(
            pool["nodepool_info"]["nodepool_id"].as_str(),
            spec,
            read_tags(&group["tags"], TAG),
        )
    }
}

#[async_trait]
impl Kind<Alibaba> for NodePool {
    const SCHEMA: Schema = Schema {
        safeguards: &[Safeguard::new("ScalingGroup.KeyPair", Safer::Set, Stake::Password)
            .with(&["ScalingGroup.LoginPassword"])],
        replaces: &[
            "ClusterId",
            "NodePoolInfo.Type",
            "AutoScaling.Type",
            "ScalingGroup.SecurityGroupId",
            "ScalingGroup.SocEnabled",
            "ScalingGroup.SecurityHardeningOs",
            "TeeConfig",
        ],
        computed: &[
            "Count",
            "AutoScaling.MinInstances",
            "AutoScaling.MaxInstances",
            "ScalingGroup.SystemDiskCategory",
            "ScalingGroup.SystemDiskSize",
        ],
        seconds_to_ready: 180,
        seconds_to_go: 150,
        ..schema("ALIYUN::CS::ClusterNodePool", Identity::Tag)
    };

    fn tidy(&mut self) {
        self.count = self
            .scaling_group
            .desired_size
            .take()
            .or(self.count)
            .filter(|_| !self.auto_scaling.enable);
        charge_type(&mut self.scaling_group.instance_charge_type);
        with_effects(&mut self.kubernetes_config.taints);
    }

    fn check(&self) -> Result<(), String> {
        let group = &self.scaling_group;
        require(
            !group.instance_types.is_empty() && !group.v_switch_ids.is_empty(),
            "ScalingGroup needs InstanceTypes and VSwitchIds",
        )?;
        self.check_nodes()
    }

    async fn read(client: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let clusters: BTreeSet<_> =
            subjects.iter().map(|subject| subject.spec.cluster_id.as_str()).collect();
        let pools = each(clusters, |cluster| pools_of(client, cluster)).await?.concat();
        let ours = pools.iter().filter_map(|pool| {
            let tags = read_tags(&pool["scaling_group"]["tags"], TAG);
            let is_its = |subject: &&Subject<Self>| {
                pool["nodepool_info"]["nodepool_id"] == id_of(subject)
                    || tags.get(subject.search_tag()) == Some(&subject.token)
            };
            Some(live(pool, &subjects.iter().find(is_its)?.spec))
        });
        Ok(ours.collect())
    }

    async fn create(
        client: &Alibaba,
        Subject { spec, tags, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let body = spec.body(client, tags).await?;
        created(&add(client, &spec.cluster_id, body).await?["nodepool_id"])
    }

    /// The API takes a pool's tags as one list, in the same call as its other settings.
    const RETAGS_IN_UPDATE: bool = true;

    async fn update(client: &Alibaba, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        let pools = pools_of(client, &spec.cluster_id).await?;
        let pool = pools.iter().find(|pool| pool["nodepool_info"]["nodepool_id"] == id);
        let (mut tags, retag) = (
            read_tags(&pool.unwrap_or(&Value::Null)["scaling_group"]["tags"], TAG),
            update.retag("tags"),
        );
        tags.retain(|key, _| !retag.remove.contains(key));
        tags.extend(retag.set);
        let mut body = spec.body(client, &tags).await?;
        remove(&mut body, &["tee_config"]);
        remove(&mut body["nodepool_info"], &["type"]);
        remove(
            &mut body["scaling_group"],
            &["security_group_id", "soc_enabled", "security_hardening_os"],
        );
        // A list that is left out keeps its items.
        body["kubernetes_config"]["labels"] = wire(&spec.kubernetes_config.labels);
        body["kubernetes_config"]["taints"] = wire(&spec.kubernetes_config.taints);
        body["scaling_group"]["data_disks"] = wire(&spec.scaling_group.data_disks);
        modify(client, &spec.cluster_id, id, body).await
    }

    async fn delete(client: &Alibaba, id: &str, spec: &Self) -> Result {
        let request = Request::rest(
            "DeleteClusterNodepool",
            Method::DELETE,
            &["clusters", &spec.cluster_id, "nodepools", id],
        );
        client.send(request.query(json!({"force": true}))).await.map(drop)
    }
}
