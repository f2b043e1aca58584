//! The searches, creates and tag calls that the VPC and ECS APIs share.

use crate::kind::*;

pub const TAG: [&str; 2] = ["Key", "Value"];

/// How one API lists and tags one sort of resource.
pub struct Listing {
    pub product: Product,
    pub describe: &'static str,
    /// What the reply's list holds, whose id is `<name>Id`.
    pub name: &'static str,
    pub tag_type: &'static str,
    pub untag: &'static str,
}

impl Listing {
    /// Finds each subject by its id, or else by its ownership tag.
    pub async fn find<K: Sync>(
        &self,
        client: &Alibaba,
        subjects: &[Subject<K>],
    ) -> Result<Vec<Value>> {
        let found = each(subjects, |subject| async move {
            let filter = match &subject.physical_id {
                Some(id) => json!({format!("{}Id", self.name): id}),
                None => json!({"Tag": [{"Key": subject.search_tag(), "Value": subject.token}]}),
            };
            let reply = or_absent(client.rpc(self.product, self.describe, filter).await)?
                .unwrap_or_default();
            Ok::<_, Fault>(
                items(&reply[self.describe.trim_start_matches("Describe")][self.name]).to_vec(),
            )
        });
        Ok(found.await?.concat())
    }

    pub async fn retag(&self, client: &Alibaba, id: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            client.rpc(self.product, self.untag, json!({"ResourceType": self.tag_type, "ResourceId": [id], "TagKey": retag.remove})).await?;
        }
        if !retag.set.is_empty() {
            let tags = tag_list(&retag.set, TAG);
            client
                .rpc(
                    self.product,
                    "TagResources",
                    json!({"ResourceType": self.tag_type, "ResourceId": [id], "Tag": tags}),
                )
                .await?;
        }
        Ok(())
    }
}

/// A create's parameters are the properties themselves.
pub fn creating<K: Serialize>(Subject { spec, tags, token, .. }: &Subject<K>) -> Value {
    let mut parameters = json!(spec);
    (parameters["ClientToken"], parameters["Tag"]) = (json!(token), tag_list(tags, TAG));
    parameters
}
