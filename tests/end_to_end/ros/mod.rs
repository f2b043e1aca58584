//! ROS templates, on the Alibaba Cloud stand-in.

mod evaluating;
mod life;
mod spec;
mod trouble;

use serde_json::{Value, json};

use crate::harness::*;

const EXAMPLE: &str = include_str!("../../../events/examples/ack-cluster.yaml");

/// A stack with an Alibaba Cloud region of its own.
struct Ack {
    scene: Scene<'static>,
    region: String,
}

impl std::ops::Deref for Ack {
    type Target = Scene<'static>;

    fn deref(&self) -> &Self::Target {
        &self.scene
    }
}

impl Ack {
    fn new(stack: &str) -> Self {
        let scene = Scene::without_region(Cloud::shared(), stack);
        Self { scene, region: format!("cn-{stack}") }
    }

    fn template(&self, template: &str, mut parameters: Value) -> String {
        if template.contains("  Password:") && parameters["Password"].is_null() {
            parameters["Password"] = json!("Ordinary-0ne");
        }
        format!(
            "{template}\n{}",
            file([&settings(json!({"region": self.region, "parameters": parameters}))])
        )
    }

    fn weather(&self, mut weather: Value) {
        weather["region"] = json!(self.region);
        self.cloud.gateway("weather", weather);
    }

    fn fault(&self, action: &str, mut fault: Value) {
        fault["mentions"] = json!([self.region]);
        self.scene.fault(action, fault);
    }

    fn rpc(&self, service: &str, action: &str, mut query: Value) -> Value {
        query["RegionId"] = json!(self.region);
        self.cloud.gateway(
            "alibaba",
            json!({"service": service, "action": action, "region": self.region, "query": query}),
        )
    }

    fn cs(&self, action: &str, path: &str, body: Value) -> Value {
        self.cloud.gateway("alibaba", json!({"service": "cs", "action": action, "region": self.region, "path": path, "body": body}))
    }

    fn clusters(&self) -> Vec<Value> {
        let query = json!({"region_id": self.region});
        let listed = self.cloud.gateway("alibaba", json!({"service": "cs", "action": "DescribeClustersV1", "region": self.region, "query": query}));
        listed["clusters"]
            .items()
            .iter()
            .filter(|cluster| cluster["state"] != "deleted")
            .cloned()
            .collect()
    }

    fn pool(&self) -> Value {
        self.cs(
            "DescribeClusterNodePools",
            &format!("/clusters/{}/nodepools", self.physical_id("Cluster")),
            Value::Null,
        )["nodepools"]
            .only()
            .clone()
    }

    /// What stackdrop has sent. With an empty name, all of it.
    fn sent(&self, action: &str) -> Vec<Value> {
        let all = self.cloud.gateway("alibaba-requests", json!({"region": self.region}));
        all.items()
            .iter()
            .filter(|request| action.is_empty() || request["action"] == action)
            .cloned()
            .collect()
    }

    #[track_caller]
    fn assert_empty(&self) {
        assert_eq!(self.clusters(), Vec::<Value>::new());
        assert_eq!(self.rpc("vpc", "DescribeVpcs", json!({}))["Vpcs"]["Vpc"], json!([]));
    }

    #[track_caller]
    fn destroy(&self) {
        self.just_destroy();
        self.assert_empty();
    }
}
