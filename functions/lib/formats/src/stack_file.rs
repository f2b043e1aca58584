//! Tells a file's documents apart by their content.

use stackdrop_model::diagnostic::nearest;
use stackdrop_model::{Position, Settings};

use crate::field::{Field, Report};
use crate::management::{HostSettings, Service};
use crate::{settings, yaml};

const SERVICE: &str = "AWSManagementService";

pub struct StackFile {
    pub service: Service,
    pub settings: Option<Settings>,
    pub host: HostSettings,
}

impl StackFile {
    /// `None` if there is nothing to go on checking. Otherwise `report` may still hold errors.
    pub fn parse(bytes: &[u8], report: &Report) -> Option<Self> {
        let documents = yaml::parse(bytes, report)?;
        let (mut service, mut settings, mut host) = (None, None, HostSettings::default());
        for document in &documents {
            let root = Field::root(document, report);
            let at = document.get("kind").map_or(document.at, |entry| entry.at);
            match document.text_at("kind") {
                Some(SERVICE) if service.is_none() => service = Some(Service::parse(&root)),
                Some("Settings") if settings.is_none() => {
                    let document = settings::read(&root);
                    for field in [document.uses, document.region, document.parameters].iter().filter(|field| field.is_present()) {
                        field.refuse(format!("this setting does not apply to an {SERVICE}"));
                    }
                    host = HostSettings::parse(&document.management);
                    settings = Some(document.settings);
                }
                Some(kind @ (SERVICE | "Settings")) => report.error(at, format!("a file may hold only one {kind} document")),
                Some(kind @ ("AWSCluster" | "AWSNodePool")) => report.error(
                    at,
                    format!("{kind} documents are run by Google's management software, which stackdrop does not install; remove this document"),
                ),
                Some(kind) => {
                    let hint = nearest(kind, [SERVICE, "Settings"]).map_or_else(|| format!("this version reads {SERVICE} files"), |near| format!("did you mean `{near}`?"));
                    report.error(at, format!("unknown kind `{kind}`; {hint}"));
                }
                None => report.error(at, format!("this document has no `kind`; expected `kind: {SERVICE}`")),
            }
        }
        if service.is_none() && report.is_clean() {
            report.error(
                Position { line: 1, column: 1 },
                "the file declares no resources; to delete a stack, use destroy",
            );
        }
        Some(Self { service: service?, settings, host })
    }
}
