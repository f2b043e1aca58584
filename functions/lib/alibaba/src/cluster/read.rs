//! Finds a cluster, and says how far it has come.

use super::Cluster;
use super::properties::WORKERS;
use crate::kind::*;
use crate::node_pool::{self, TAG, number, pools_of};

pub const WORKER_POOL: &str = "WorkerNodePoolId";
const PAGE: usize = 100;

pub async fn detail(client: &Alibaba, id: &str) -> Result<Option<Value>> {
    let found = or_absent(
        client.send(Request::rest("DescribeClusterDetail", Method::GET, &["clusters", id])).await,
    )?;
    Ok(found.filter(|cluster| cluster["state"] != "deleted"))
}

/// Every item of a paged list, whose parameters are `names`: the page's number and its size.
async fn pages(
    client: &Alibaba,
    request: impl Fn() -> Request,
    names: [&str; 2],
    list: &str,
) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    loop {
        let reply = client
            .send(request().query(json!({names[0]: all.len() / PAGE + 1, names[1]: PAGE})))
            .await?;
        let page = items(&reply[list]);
        all.extend_from_slice(page);
        if page.len() < PAGE {
            return Ok(all);
        }
    }
}

/// The search matches any name that holds ours.
async fn by_name(client: &Alibaba, name: &str) -> Result<Option<String>> {
    let request = || {
        Request::rest("DescribeClustersV1", Method::GET, &["api", "v1", "clusters"])
            .query(json!({"name": name, "region_id": client.region}))
    };
    let listed = pages(client, request, ["page_number", "page_size"], "clusters").await?;
    Ok(listed
        .iter()
        .find(|cluster| cluster["name"] == name && cluster["state"] != "deleted")
        .and_then(|cluster| text(&cluster["cluster_id"])))
}

async fn creation_task(client: &Alibaba, id: &str) -> Result<Value> {
    let reply = client
        .send(Request::rest("DescribeClusterTasks", Method::GET, &["clusters", id, "tasks"]))
        .await?;
    Ok(items(&reply["tasks"])
        .iter()
        .find(|task| task["task_type"] == "cluster_create")
        .cloned()
        .unwrap_or_default())
}

/// The attribute `Nodes`, as JSON text.
async fn nodes(client: &Alibaba, id: &str) -> Result<String> {
    let request = || Request::rest("DescribeClusterNodes", Method::GET, &["clusters", id, "nodes"]);
    let listed = pages(client, request, ["pageNumber", "pageSize"], "nodes").await?;
    let node = |node: &Value| json!({"InstanceId": node["instance_id"], "InstanceName": node["instance_name"], "InstanceType": node["instance_type"], "NodeName": node["node_name"], "IpAddress": node["ip_address"]});
    Ok(Value::from_iter(listed.iter().map(node)).to_string())
}

/// Its fields are as declared, but for those that can change in place.
pub async fn find(client: &Alibaba, subject: &Subject<Cluster>) -> Result<Option<Live<Cluster>>> {
    let id = match &subject.physical_id {
        Some(id) => Some(id.clone()),
        None => by_name(client, &subject.spec.name).await?,
    };
    let Some(id) = id else { return Ok(None) };
    let Some(cluster) = detail(client, &id).await? else { return Ok(None) };
    let state = text(&cluster["state"]).unwrap_or_default();
    let wants_task =
        subject.physical_id.is_none() || matches!(state.as_str(), "initial" | "failed");
    let task = if wants_task { creation_task(client, &id).await? } else { Value::Null };
    let mut live = Live::new(Some(&id), subject.spec.clone(), read_tags(&cluster["tags"], TAG))
        .output("TaskId", task["task_id"].as_str())
        .output("WorkerRamRoleName", cluster["worker_ram_role_name"].as_str());
    live.condition = match state.as_str() {
        "deleting" => Condition::Deleting,
        // The task can fail some time before the cluster says so.
        _ if state == "failed"
            || (state == "initial"
                && matches!(task["state"].as_str(), Some("fail" | "failed"))) =>
        {
            let [code, message] =
                ["code", "message"].map(|part| text(&task["error"][part]).unwrap_or_default());
            let message = message.trim_end_matches('.');
            Condition::Failed(format!(
                "the cluster failed: {code}: {message}. Correct that, then retry"
            ))
        }
        "delete_failed" => Condition::Pending(
            "its delete failed; its tasks in the ACK console give the cause".into(),
        ),
        "running" => Condition::Ready,
        other => Condition::Pending(format!("the cluster is {other}")),
    };
    // During an upgrade it still gives the old version.
    if state != "upgrading" {
        live.spec.kubernetes_version = text(&cluster["current_version"]);
    }
    if state != "updating" {
        live.spec.name = text(&cluster["name"]).unwrap_or_default();
        live.spec.deletion_protection = cluster["deletion_protection"] == true;
    }
    if live.condition == Condition::Ready && subject.spec.workers().is_some() {
        let pools = pools_of(client, &id).await?;
        let workers = pools.iter().find(|pool| pool["nodepool_info"]["name"] == WORKERS);
        live.spec.num_of_nodes = Some(
            workers.and_then(|pool| number(&pool["scaling_group"]["desired_size"])).unwrap_or(0),
        );
        live.condition = match workers.map(node_pool::condition) {
            Some(Condition::Deleting) => Condition::Pending("its workers are being deleted".into()),
            condition => condition.unwrap_or_default(),
        };
        live = live.output(
            WORKER_POOL,
            workers.and_then(|pool| pool["nodepool_info"]["nodepool_id"].as_str()),
        );
    }
    if live.condition == Condition::Ready && subject.spec.lists_nodes {
        live = live.output("Nodes", Some(&nodes(client, &id).await?));
    }
    Ok(Some(live))
}
