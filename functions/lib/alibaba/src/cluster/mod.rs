//! `ALIYUN::CS::ManagedKubernetesCluster`

mod properties;
mod read;

pub use self::properties::Cluster;
use self::read::{WORKER_POOL, find};
use crate::kind::*;
use crate::node_pool::{self, TAG};

/// What a cluster makes for itself, and by default leaves behind.
const BELONGINGS: [&str; 5] = ["SLB", "ALB", "SLS_Data", "SLS_ControlPlane", "PrivateZone"];
/// Those of them that hold data.
const LOGS: [&str; 2] = ["SLS_Data", "SLS_ControlPlane"];

async fn modify(client: &Alibaba, id: &str, body: Value) -> Result {
    client
        .send(
            Request::rest("ModifyCluster", Method::PUT, &["api", "v2", "clusters", id]).body(body),
        )
        .await
        .map(drop)
}

#[async_trait]
impl Kind<Alibaba> for Cluster {
    const SCHEMA: Schema = Schema {
        data: Data::Cluster,
        safeguards: &[
            Safeguard::flag("DeletionProtection", Stake::Lock),
            Safeguard::new("KeyPair", Safer::Set, Stake::Password).with(&["LoginPassword"]),
        ],
        replaces: &[
            "VpcId",
            "VSwitchIds",
            "PodVswitchIds",
            "ContainerCidr",
            "ServiceCidr",
            "NodeCidrMask",
            "IpStack",
            "ProxyMode",
            "SnatEntry",
            "EndpointPublicAccess",
            "SecurityGroupId",
            "IsEnterpriseSecurityGroup",
            "ClusterSpec",
            "EncryptionProviderKey",
            "Addons",
            "LoadBalancerSpec",
            "ChargeType",
            "Period",
            "PeriodUnit",
            "ResourceGroupId",
            "TimeZone",
            "WorkerInstanceTypes",
            "WorkerInstanceChargeType",
            "WorkerPeriod",
            "WorkerPeriodUnit",
            "WorkerAutoRenew",
            "WorkerAutoRenewPeriod",
            "WorkerSystemDiskCategory",
            "WorkerSystemDiskSize",
            "WorkerDataDisk",
            "WorkerDataDisks",
            "CloudMonitorFlags",
            "Taint",
            "Platform",
            "ImageType",
            "Runtime",
            "UserData",
            "NodeNameMode",
        ],
        computed: &["KubernetesVersion"],
        grows: &["KubernetesVersion"],
        unique: &["Name"],
        volatile_outputs: &["Nodes"],
        seconds_to_ready: 600,
        seconds_to_go: 240,
        ..schema("ALIYUN::CS::ManagedKubernetesCluster", Identity::Name)
    };

    fn tidy(&mut self) {
        self.fill_defaults();
    }

    fn check(&self) -> Result<(), String> {
        self.check_rules()
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(client: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        Ok(each(subjects, |subject| find(client, subject)).await?.into_iter().flatten().collect())
    }

    async fn create(
        client: &Alibaba,
        Subject { spec, tags, token, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let request = Request::rest("CreateCluster", Method::POST, &["clusters"])
            .body(spec.body(client, token, tags).await?);
        let reply = client.send(request).await?;
        let outputs =
            Outputs::from_iter(text(&reply["task_id"]).map(|task| ("TaskId".to_owned(), task)));
        Ok(Created { outputs, ..created(&reply["cluster_id"])? })
    }

    /// A cluster takes one change at a time, and refuses the next until it is running again. The
    /// engine then comes back, and what is already so is not sent twice.
    async fn update(client: &Alibaba, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        let live = &update.live;
        if (&live.name, live.deletion_protection) != (&spec.name, spec.deletion_protection) {
            let name = Some(&spec.name).filter(|name| **name != live.name);
            modify(
                client,
                id,
                wire(
                    &json!({"cluster_name": name, "deletion_protection": spec.deletion_protection}),
                ),
            )
            .await?;
        }
        let changes_login = update.touches(&["LoginPassword", "KeyPair"]);
        if let Some(workers) =
            spec.workers().filter(|_| changes_login || live.num_of_nodes != spec.num_of_nodes)
        {
            let body = workers.body(client, &Tags::new()).await?;
            if let Some(pool) = update.outputs.get(WORKER_POOL) {
                let kept = ["desired_size", "key_pair", "login_password"]
                    .map(|name| (name.to_owned(), body["scaling_group"][name].clone()));
                node_pool::modify(
                    client,
                    id,
                    pool,
                    wire(&json!({"scaling_group": Value::Object(kept.into_iter().collect())})),
                )
                .await?;
            } else {
                node_pool::add(client, id, body).await?;
            }
        }
        if let Some(version) = spec
            .kubernetes_version
            .as_ref()
            .filter(|_| update.differences.iter().any(|difference| difference.grows(&Self::SCHEMA)))
        {
            let request = Request::rest(
                "UpgradeCluster",
                Method::POST,
                &["api", "v2", "clusters", id, "upgrade"],
            );
            client.send(request.body(json!({"next_version": version}))).await?;
        }
        Ok(())
    }

    async fn retag(client: &Alibaba, id: &str, retag: &Retag) -> Result {
        let mut subject =
            json!({"region_id": client.region, "resource_type": "CLUSTER", "resource_ids": [id]});
        if !retag.remove.is_empty() {
            let request =
                Request::rest("UntagResources", Method::DELETE, &["tags"]).query(subject.clone());
            client.send(request.query(json!({"tag_keys": retag.remove}))).await?;
        }
        if !retag.set.is_empty() {
            subject["tags"] = tag_list(&retag.set, TAG);
            client
                .send(Request::rest("TagResources", Method::PUT, &["tags"]).body(subject))
                .await?;
        }
        Ok(())
    }

    async fn unprotect(client: &Alibaba, id: &str, spec: &Self) -> Result {
        if spec.deletion_protection
            && read::detail(client, id)
                .await?
                .is_some_and(|live| live["deletion_protection"] == true)
        {
            modify(client, id, json!({"deletion_protection": false})).await?;
        }
        Ok(())
    }

    async fn delete_all(client: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<String>> {
        Ok(each(subjects, |subject| delete(client, subject)).await?.into_iter().flatten().collect())
    }
}

/// What the cluster made goes with it, but for its logs, unless `DeleteOptions` says otherwise. A
/// cluster that is being undone has logged nothing worth keeping. Returns what stays.
async fn delete(client: &Alibaba, subject: &Subject<Cluster>) -> Result<Option<String>> {
    let mode = |kind| {
        let usual = if LOGS.contains(&kind) && !subject.is_undone { "retain" } else { "delete" };
        let declared =
            subject.spec.delete_options.iter().find(|option| option.resource_type == kind);
        declared.map_or(usual, |option| &option.delete_mode)
    };
    let options = BELONGINGS.map(|kind| json!({"resource_type": kind, "delete_mode": mode(kind)}));
    let request = Request::rest("DeleteCluster", Method::DELETE, &["clusters", id_of(subject)]);
    client.send(request.query(json!({"delete_options": options}))).await?;
    let retained = Vec::from_iter(BELONGINGS.into_iter().filter(|kind| mode(kind) == "retain"));
    Ok((!retained.is_empty()).then(|| format!("whatever it had of {}", retained.join(", "))))
}
