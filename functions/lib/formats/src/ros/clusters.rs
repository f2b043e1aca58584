//! What follows for a cluster from the rest of its template, and from what its region offers.

use ipnet::IpNet;
use serde_json::{Value, json};
use stackdrop_model::functions::integer;
use stackdrop_model::value::{UNKNOWN, output, references, to_fields};
use stackdrop_model::{Fields, Resource, ResourceId, SecretRef, StackName};

use super::facts::Question;
use super::resources::Builder;
use crate::field::Field;

pub const CLUSTER: &str = "ALIYUN::CS::ManagedKubernetesCluster";
pub const POOL: &str = "ALIYUN::CS::ClusterNodePool";
const FOR_WORKERS: [&str; 8] = [
    "CloudMonitorFlags",
    "ImageType",
    "NodeNameMode",
    "NumOfNodes",
    "Platform",
    "Runtime",
    "Taint",
    "UserData",
];
const LOGINS: [&str; 2] = ["LoginPassword", "KeyPair"];

pub fn kubeconfig_secret(stack: &StackName, cluster: &str, is_private: bool) -> String {
    stack.secret(&format!(
        "{}/{}",
        StackName::from(cluster).escaped(),
        kubeconfig_label(is_private)
    ))
}

fn kubeconfig_label(is_private: bool) -> &'static str {
    if is_private { "private-kubeconfig" } else { "kubeconfig" }
}

fn block(value: Option<&Value>) -> Option<IpNet> {
    value?.as_str()?.parse().ok()
}

impl Builder<'_, '_> {
    fn ids_of(&self, kind: &str) -> Vec<ResourceId> {
        self.blueprint
            .graph
            .resources
            .iter()
            .filter(|(_, resource)| resource.kind == kind)
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// The resource of this template that a value is the id of.
    fn target(&self, value: Option<&Value>) -> Option<(ResourceId, &Resource)> {
        let id = references(value?).pop()?;
        self.blueprint.graph.resources.get(&id).map(|resource| (id, resource))
    }

    fn set(&mut self, id: &ResourceId, name: &str, value: Value) {
        self.blueprint
            .graph
            .resources
            .get_mut(id)
            .map(|resource| resource.fields.insert(name.into(), value));
    }

    pub fn complete_clusters(&mut self, place: &Field) {
        self.ids_of("ALIYUN::ECS::VSwitch").iter().for_each(|id| self.check_switch(id, place));
        self.ids_of(POOL).iter().for_each(|id| self.complete_pool(id));
        let clusters = self.ids_of(CLUSTER);
        for id in &clusters {
            let cluster = self.blueprint.graph.resources[id].clone();
            self.mark_group(cluster.fields.get("SecurityGroupId"));
            self.choose_version(id, &cluster);
            self.check_blocks(id, &cluster.fields);
            self.remark(id, &cluster.fields);
            let reads = |attribute: &str| {
                self.evaluator.names.attributes_read.contains(&(id.to_string(), attribute.into()))
            };
            let (lists_nodes, wants_private) = (reads("Nodes"), reads("PrivateUserKubConfig"));
            if lists_nodes {
                self.set(id, "ListsNodes", true.into());
            }
            if wants_private {
                self.add_kubeconfig(id, &cluster, true, place);
            }
            let secret = self.add_kubeconfig(id, &cluster, false, place);
            let name = if clusters.len() == 1 {
                "kubeconfig".to_owned()
            } else {
                format!("{id}.kubeconfig")
            };
            self.blueprint.secret_outputs.entry(name).or_insert(secret);
            if let Some(resource) = self.blueprint.graph.resources.get_mut(id) {
                resource.handling.stays_if_failed =
                    cluster.fields.get("DisableRollback") != Some(&false.into());
                resource.handling.patience_minutes = cluster
                    .fields
                    .get("TimeoutMins")
                    .map_or(Some(60), |minutes| integer(minutes)?.try_into().ok());
            }
        }
    }

    fn check_switch(&mut self, id: &ResourceId, place: &Field) {
        let Resource { region, fields, .. } = self.blueprint.graph.resources[id].clone();
        let zone = fields.get("ZoneId").and_then(Value::as_str).filter(|zone| *zone != UNKNOWN);
        if let Some((zone, zones)) = zone
            .zip(self.evaluator.facts.zones(&region, place.at))
            .filter(|(zone, zones)| !zones.iter().any(|known| known == zone))
        {
            self.blame(
                id,
                "ZoneId",
                &format!("{region} has no zone {zone}; it has {}", zones.join(", ")),
            );
        }
        let outer = self
            .target(fields.get("VpcId"))
            .and_then(|(_, vpc)| block(vpc.fields.get("CidrBlock")));
        if let Some((outer, _)) = outer
            .zip(block(fields.get("CidrBlock")))
            .filter(|(outer, inner)| !outer.contains(inner))
        {
            self.blame(id, "CidrBlock", &format!("its CidrBlock is outside its VPC's, {outer}"));
        }
    }

    fn mark_group(&mut self, value: Option<&Value>) {
        if let Some((group, _)) =
            self.target(value).filter(|(_, group)| group.kind == "ALIYUN::ECS::SecurityGroup")
        {
            self.set(&group, "HoldsNodes", true.into());
        }
    }

    /// A pool needs a name and a login, and takes its cluster's login if it gives none.
    fn complete_pool(&mut self, id: &ResourceId) {
        let pool = Value::from(self.blueprint.graph.resources[id].fields.clone());
        let [mut info, mut group] = ["NodePoolInfo", "ScalingGroup"]
            .map(|name| pool[name].as_object().cloned().unwrap_or_default());
        let name = id.as_str().replace(|c: char| !c.is_alphanumeric(), "-");
        info.entry("Name").or_insert(name.trim_end_matches('-').into());
        if let Some((cluster_id, cluster)) = self
            .target(pool.get("ClusterId"))
            .filter(|_| LOGINS.iter().all(|login| !group.contains_key(*login)))
        {
            group.extend(LOGINS.iter().filter_map(|login| {
                Some(((*login).to_owned(), cluster.fields.get(*login)?.clone()))
            }));
            if self.partial.contains(&cluster_id) {
                self.partial.insert(id.clone());
            }
        }
        self.mark_group(group.get("SecurityGroupId"));
        self.set(id, "NodePoolInfo", info.into());
        self.set(id, "ScalingGroup", group.into());
    }

    /// A version that an earlier revision settled stays valid when it is no longer offered.
    fn choose_version(&mut self, id: &ResourceId, cluster: &Resource) {
        let facts = &mut self.evaluator.facts;
        let existed = facts.pinned.contains_key(&format!("cluster {id}"));
        facts.pins.insert(format!("cluster {id}"), String::new());
        let Some(written) = cluster
            .fields
            .get("KubernetesVersion")
            .and_then(Value::as_str)
            .filter(|written| *written != UNKNOWN)
        else {
            return;
        };
        let (pin, at) = (
            format!("version {id} {written}"),
            self.blueprint.blame(id, "KubernetesVersion", "").at.unwrap_or_default(),
        );
        let version = match facts.pinned.get(&pin) {
            Some(version) => version.clone(),
            None => {
                let Some(offered) = facts.ask(Question::Versions(cluster.region.clone()), at)
                else {
                    return;
                };
                let is_meant = |version: &&String| {
                    version
                        .strip_prefix(written)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
                };
                // An old cluster rises through versions that no new one may have.
                match offered.iter().find(is_meant).cloned().or((existed && written.contains("-aliyun")).then(|| written.into())) {
                    Some(version) => version,
                    None => return self.blame(id, "KubernetesVersion", &format!("Kubernetes {written} is not offered in {}; the offered versions are {}", cluster.region, offered.join(", "))),
                }
            }
        };
        facts.pins.insert(pin, version.clone());
        self.set(id, "KubernetesVersion", version.into());
    }

    fn check_blocks(&mut self, id: &ResourceId, cluster: &Fields) {
        let Some(vpc) = self
            .target(cluster.get("VpcId"))
            .and_then(|(_, vpc)| block(vpc.fields.get("CidrBlock")))
        else {
            return;
        };
        let filled =
            self.catalog.get(CLUSTER).ok().filter(|_| !self.partial.contains(id)).and_then(
                |schema| schema.canonical(stackdrop_model::value::with_unknowns(cluster)).ok(),
            );
        for name in ["ContainerCidr", "ServiceCidr"] {
            if let Some(own) = block(filled.as_ref().unwrap_or(cluster).get(name))
                .filter(|own| own.contains(&vpc) || vpc.contains(own))
            {
                self.blame(id, name, &format!("its {name}, {own}, overlaps its VPC, {vpc}"));
            }
        }
    }

    fn remark(&mut self, id: &ResourceId, cluster: &Fields) {
        let is = |name: &str, value: bool| cluster.get(name) == Some(&value.into());
        let is_for_workers = |(name, value): &(&String, &Value)| {
            (name.starts_with("Worker") || FOR_WORKERS.contains(&name.as_str()))
                && **value != 0
                && **value != false
        };
        let idle =
            Vec::from_iter(cluster.iter().filter(is_for_workers).map(|(name, _)| name.as_str()))
                .join(", ");
        let without_workers = format!(
            "it has no WorkerInstanceTypes, and so no workers of its own for {idle} to apply to"
        );
        let remarks = [
            (
                is("SnatEntry", false) && self.target(cluster.get("VpcId")).is_some(),
                "SnatEntry is false and its VPC is new, so its workers have no way to the internet and may never join",
            ),
            (!idle.is_empty() && !cluster.contains_key("WorkerInstanceTypes"), &without_workers),
            (
                cluster.contains_key("WorkerDataDisks") && !is("WorkerDataDisk", true),
                "WorkerDataDisks has no effect unless WorkerDataDisk is true",
            ),
        ];
        self.blueprint.notes.extend(
            remarks.iter().filter(|remark| remark.0).map(|remark| format!("{id}: {}", remark.1)),
        );
    }

    fn add_kubeconfig(
        &mut self,
        id: &ResourceId,
        cluster: &Resource,
        is_private: bool,
        place: &Field,
    ) -> SecretRef {
        let name = kubeconfig_secret(self.evaluator.facts.stack, id.as_str(), is_private);
        let has_public = cluster.fields.get("EndpointPublicAccess") == Some(&true.into());
        let fields = to_fields(
            json!({"ClusterId": output(id.as_str(), "id"), "Secret": name, "Private": is_private || !has_public}),
        );
        let resource = Resource {
            kind: "alibaba/Kubeconfig".into(),
            region: cluster.region.clone(),
            fields,
            ..Resource::default()
        };
        self.insert(&format!("{id}/{}", kubeconfig_label(is_private)), resource, place);
        SecretRef::Stored { name, version: None }
    }
}
