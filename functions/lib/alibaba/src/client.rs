//! Signed calls to the CS, VPC and ECS APIs.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use reqwest::Method;
use serde_json::{Value, json};
use stackdrop_engine::cloud::{Fault, FaultKind, Vault};
use stackdrop_model::value::text;
use stackdrop_model::{StackName, Timestamp, digest};

use crate::credentials::{Credentials, Keyring};
use crate::error::from_reply;
use crate::signer::{Signable, escape};

/// A call that starts at the end of a step's working time must end before its function does.
const LONGEST_CALL: Duration = Duration::from_secs(12);

#[derive(Clone, Copy)]
pub enum Product {
    Cs,
    Vpc,
    Ecs,
}

impl Product {
    fn version(self) -> &'static str {
        match self {
            Self::Cs => "2015-12-15",
            Self::Vpc => "2016-04-28",
            Self::Ecs => "2014-05-26",
        }
    }

    fn host(self, region: &str) -> String {
        match (self, region) {
            (Self::Vpc, "cn-hangzhou") => "vpc.aliyuncs.com".into(),
            (Self::Ecs, "cn-hangzhou") => "ecs-cn-hangzhou.aliyuncs.com".into(),
            (Self::Cs, _) => format!("cs.{region}.aliyuncs.com"),
            (Self::Vpc, _) => format!("vpc.{region}.aliyuncs.com"),
            (Self::Ecs, _) => format!("ecs.{region}.aliyuncs.com"),
        }
    }
}

/// What the clients of every stack and region share.
pub struct Connection {
    pub vault: Arc<dyn Vault>,
    /// Takes the place of every host, as `AWS_ENDPOINT_URL` does for AWS.
    pub endpoint: Option<String>,
    pub keyring: Keyring,
    pub http: OnceLock<Result<reqwest::Client, String>>,
}

/// One stack's way into one region.
pub struct Alibaba {
    pub connection: Arc<Connection>,
    pub stack: StackName,
    pub region: String,
}

pub struct Request {
    product: Product,
    action: &'static str,
    method: Method,
    path: String,
    query: BTreeMap<String, String>,
    body: Option<Value>,
}

impl Request {
    /// A call of the container service. Each part of the path is escaped.
    pub fn rest(action: &'static str, method: Method, path: &[&str]) -> Self {
        let path = path.iter().map(|part| format!("/{}", escape(part))).collect();
        Self { product: Product::Cs, action, method, path, query: BTreeMap::new(), body: None }
    }

    /// Lists and maps go as JSON text.
    pub fn query(mut self, parameters: Value) -> Self {
        let given =
            parameters.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        self.query.extend(given.map(|(name, value)| (name.clone(), text(value))));
        self
    }

    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }
}

/// Lists are numbered from 1, as in `Tag.1.Key`.
fn flatten(name: String, value: &Value, query: &mut BTreeMap<String, String>) {
    let inner = |part: &dyn std::fmt::Display| {
        if name.is_empty() { part.to_string() } else { format!("{name}.{part}") }
    };
    match value {
        Value::Null => {}
        Value::Array(items) => {
            items.iter().zip(1..).for_each(|(item, number)| flatten(inner(&number), item, query))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(field, value)| flatten(inner(field), value, query))
        }
        scalar => drop(query.insert(name, text(scalar))),
    }
}

fn passwords(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(passwords).collect(),
        Value::Object(fields) => {
            let own = fields.get("login_password").and_then(Value::as_str);
            own.into_iter().chain(fields.values().flat_map(passwords)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn now() -> Timestamp {
    Timestamp::try_from(SystemTime::now()).unwrap_or_default()
}

impl Alibaba {
    pub async fn credentials(&self) -> Result<Arc<Credentials>, Fault> {
        self.connection.keyring.of(&self.stack, self.connection.vault.as_ref()).await
    }

    /// A call of the VPC or ECS API, in this region.
    pub async fn rpc(
        &self,
        product: Product,
        action: &'static str,
        parameters: Value,
    ) -> Result<Value, Fault> {
        let mut query = BTreeMap::new();
        for parameters in [json!({"RegionId": self.region}), parameters] {
            flatten(String::new(), &parameters, &mut query);
        }
        self.send(Request {
            product,
            action,
            method: Method::POST,
            path: "/".into(),
            query,
            body: None,
        })
        .await
    }

    /// One try. The engine decides what a fault means for the next.
    pub async fn send(&self, request: Request) -> Result<Value, Fault> {
        let Request { product, action, method, path, query, body: fields } = request;
        let credentials = self.credentials().await?;
        let origin = self
            .connection
            .endpoint
            .clone()
            .unwrap_or_else(|| format!("https://{}", product.host(&self.region)));
        let origin = origin.trim_end_matches('/');
        let body = fields.as_ref().map(Value::to_string).unwrap_or_default();
        let headers = [
            ("accept", Some("application/json".to_owned())),
            ("content-type", fields.as_ref().map(|_| "application/json; charset=utf-8".into())),
            ("host", origin.split_once("://").map(|(_, host)| host.to_owned())),
            ("x-acs-action", Some(action.into())),
            ("x-acs-content-sha256", Some(digest(&body))),
            ("x-acs-date", Some(now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string())),
            ("x-acs-security-token", credentials.security_token.clone()),
            ("x-acs-signature-nonce", Some(uuid::Uuid::new_v4().simple().to_string())),
            ("x-acs-version", Some(product.version().into())),
        ];
        let headers = headers
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect();
        let signable = Signable {
            method: method.as_str(),
            path: &path,
            query: &query,
            headers: &headers,
            body: body.as_bytes(),
        };
        let url = format!(
            "{origin}{path}{}{}",
            if query.is_empty() { "" } else { "?" },
            signable.query_string()
        );
        let authorization =
            signable.authorization(&credentials.access_key_id, &credentials.access_key_secret);

        let call = headers.iter().fold(self.http()?.request(method, url), |call, (name, value)| {
            call.header(name, value)
        });
        let unanswered = |error: reqwest::Error| {
            let error = error.without_url();
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
                error.source()
            });
            Fault::new(
                FaultKind::Unknown,
                "",
                Vec::from_iter(causes.map(ToString::to_string)).join(": "),
            )
        };
        let reply = call
            .header("authorization", authorization)
            .body(body)
            .send()
            .await
            .map_err(unanswered)?;
        let (status, is_throttled) =
            (reply.status(), reply.headers().contains_key("x-acs-retry-after"));
        let text = reply.text().await.map_err(unanswered)?;
        if status.is_success() {
            let parsed =
                if text.trim().is_empty() { Ok(Value::Null) } else { serde_json::from_str(&text) };
            return parsed.map_err(|_| {
                Fault::new(FaultKind::Unknown, "", format!("the reply to {action} is not JSON"))
            });
        }
        let mut fault = from_reply(status.as_u16(), is_throttled, &text);
        // A refusal may quote what it refuses.
        for password in fields.iter().flat_map(passwords).filter(|password| !password.is_empty()) {
            fault.message = fault.message.replace(password, "******");
        }
        Err(fault)
    }

    fn http(&self) -> Result<&reqwest::Client, Fault> {
        let build = || {
            let builder = reqwest::Client::builder()
                .connect_timeout(Duration::from_secs(4))
                .timeout(LONGEST_CALL);
            builder
                .redirect(reqwest::redirect::Policy::none())
                .build()
                .map_err(|error| error.to_string())
        };
        self.connection.http.get_or_init(build).as_ref().map_err(Fault::refused)
    }
}
