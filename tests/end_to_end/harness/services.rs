//! Management services, built in code.

use serde_json::{Value, json};

use super::Scene;

impl Scene<'_> {
    /// The least that a file can say, with these zones.
    pub fn service(&self, zones: &str) -> Value {
        let blocks = |base: u32| {
            zones
                .chars()
                .map(|zone| format!("10.0.{}.0/24", base + zone as u32 - 'a' as u32))
                .collect::<Vec<_>>()
        };
        json!({
            "apiVersion": "multicloud.cluster.gke.io/v1",
            "kind": "AWSManagementService",
            "metadata": {"name": "management"},
            "spec": {
                "version": "aws-1.14.1-gke.0",
                "region": self.region,
                "authentication": {"awsIAM": {"adminIdentityARNs": ["arn:aws:iam::123456789012:role/admin"]}},
                "kmsKeyARN": self.kms_key,
                "databaseEncryption": {"kmsKeyARN": self.kms_key},
                "googleCloud": {"projectID": "example-project"},
                "dedicatedVPC": {
                    "vpcCIDRBlock": "10.0.0.0/16",
                    "availabilityZones": zones.chars().map(|zone| self.zone(zone)).collect::<Vec<_>>(),
                    "privateSubnetCIDRBlocks": blocks(1),
                    "publicSubnetCIDRBlocks": blocks(101),
                },
            },
        })
    }

    /// A file with these zones, `spec` merged into it, and any `settings` after it.
    pub fn file(&self, zones: &str, spec: Value, settings: Value) -> String {
        let mut service = self.service(zones);
        let fields = service["spec"].as_object_mut().unwrap();
        fields.extend(spec.as_object().cloned().unwrap_or_default());
        fields.retain(|_, value| !value.is_null());
        let document = json!({"apiVersion": "stackdrop/v1", "kind": "Settings", "spec": settings});
        if settings.is_null() {
            format!("{service:#}\n")
        } else {
            format!("{service:#}\n---\n{document:#}\n")
        }
    }

    /// One zone, and no Settings.
    pub fn with(&self, spec: Value) -> String {
        self.file("a", spec, Value::Null)
    }

    /// One zone, with a resource of every kind.
    pub fn with_everything(&self) -> String {
        let bastion = json!({"bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}});
        self.file("a", bastion, json!({"management": {"sshPublicKey": super::PUBLIC_KEY}}))
    }
}
