//! `alibaba/Kubeconfig`: a cluster's kubeconfig, kept in Secrets Manager and nowhere else.

use crate::kind::*;

properties! {
    Kubeconfig {
        cluster_id: String,
        secret: String,
        /// It points at the private endpoint even if there is a public one.
        private: bool,
    }
}

#[async_trait]
impl Kind<Alibaba> for Kubeconfig {
    const SCHEMA: Schema = Schema {
        tagged: false,
        replaces: &["ClusterId", "Secret", "Private"],
        unique: &["Secret"],
        ..schema("alibaba/Kubeconfig", Identity::Name)
    };

    fn natural_key(&self) -> Option<String> {
        Some(self.secret.clone())
    }

    async fn read(client: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let found = each(subjects, |Subject { spec, .. }| async move {
            let tags = client.connection.vault.tags_of(&spec.secret).await?;
            Ok::<_, Fault>(tags.map(|tags| Live::new(Some(&spec.secret), spec.clone(), tags)))
        });
        Ok(found.await?.into_iter().flatten().collect())
    }

    async fn create(
        client: &Alibaba,
        Subject { spec, tags, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let request = Request::rest(
            "DescribeClusterUserKubeconfig",
            Method::GET,
            &["k8s", &spec.cluster_id, "user_config"],
        );
        let reply = client.send(request.query(json!({"PrivateIpAddress": spec.private}))).await?;
        let config = text(&reply["config"])
            .ok_or_else(|| Fault::not_yet("the cluster has no kubeconfig yet"))?;
        client.connection.vault.create(&spec.secret, &config, tags).await?;
        created(&json!(spec.secret))
    }

    async fn delete(client: &Alibaba, name: &str, _: &Self) -> Result {
        client.connection.vault.erase(name).await
    }
}
