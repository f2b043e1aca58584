//! The companions: the proxy configuration and the user's bootstrap script.

use std::collections::BTreeSet;

use serde_json::Value;
use stackdrop_engine::Result;
use stackdrop_engine::reader::{Companion, Companions};
use stackdrop_model::diagnostic::nearest;
use stackdrop_model::digest;
use stackdrop_model::graph::Source;

use super::service::{HostSettings, Service};
use crate::field::{Located, Report};
use crate::yaml::decode;

const PROXY_FIELDS: [&str; 3] = ["httpProxy", "httpsProxy", "noProxy"];

/// A companion, known by its place and its hash. Its content may be secret, so the graph lacks it.
pub struct Pinned {
    pub source: Source,
    pub hash: String,
}

pub struct Attached {
    pub proxy: Option<Pinned>,
    pub proxy_ports: BTreeSet<u16>,
    pub script: Option<Pinned>,
}

impl Attached {
    pub async fn fetch(
        service: &Service,
        host: &HostSettings,
        companions: &dyn Companions,
        report: &Report,
    ) -> Result<Self> {
        let proxy = fetch(service.proxy.as_ref(), companions, report).await?;
        let script = fetch(host.bootstrap_script.as_ref(), companions, report).await?;
        let mut proxy_ports = BTreeSet::new();
        if let Some((path, proxy)) = service.proxy.as_ref().zip(proxy.as_ref()) {
            for port in ports(&proxy.bytes) {
                proxy_ports.extend(port.map_err(|problem| {
                    path.refuse(report, format!("in {}, {problem}", path.value))
                }));
            }
        }
        let pin = |Companion { source, bytes }| Pinned { source, hash: digest(bytes) };
        Ok(Self { proxy: proxy.map(pin), proxy_ports, script: script.map(pin) })
    }

    pub fn sources(&self) -> Vec<Source> {
        self.proxy.iter().chain(&self.script).map(|pinned| pinned.source.clone()).collect()
    }
}

async fn fetch(
    path: Option<&Located>,
    companions: &dyn Companions,
    report: &Report,
) -> Result<Option<Companion>> {
    let Some(path) = path else { return Ok(None) };
    Ok(companions.fetch(path).await?.map_err(|problem| path.refuse(report, problem)).ok())
}

/// Each proxy's port, and each problem. No message repeats a value, which may hold a password.
fn ports(bytes: &[u8]) -> Vec<Result<u16, String>> {
    let parsed = decode(bytes).map_err(|error| error.to_string()).and_then(|text| {
        serde_json::from_str(&text).map_err(|error| format!("the JSON is not valid: {error}"))
    });
    let fields = match parsed {
        Ok(Value::Object(fields)) => fields,
        Ok(_) => return vec![Err("expected a JSON object".into())],
        Err(problem) => return vec![Err(problem)],
    };
    let check = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        ("noProxy", Value::String(_)) => None,
        ("noProxy", Value::Array(hosts)) if hosts.iter().all(Value::is_string) => None,
        ("noProxy", _) => Some(Err("noProxy must be text, or a list of text".into())),
        ("httpProxy" | "httpsProxy", Value::String(url)) if url.is_empty() => None,
        ("httpProxy" | "httpsProxy", _) => {
            Some(value.as_str().and_then(port).ok_or_else(|| {
                format!("{name} must be a URL such as http://proxy.example.com:3128")
            }))
        }
        _ => Some(Err(match nearest(name, PROXY_FIELDS) {
            Some(near) => format!("a field is unknown; did you mean `{near}`?"),
            None => format!("a field is unknown; the fields are {}", PROXY_FIELDS.join(", ")),
        })),
    };
    let ports: Vec<_> = fields.iter().filter_map(check).collect();
    if ports.is_empty() { vec![Err("give httpProxy or httpsProxy".into())] } else { ports }
}

fn port(text: &str) -> Option<u16> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.port_or_known_default()
}
