//! Tells a file's format from its documents.

use stackdrop_model::diagnostic::nearest;
use stackdrop_model::{Position, Settings};

use crate::crossplane::{Manifests, items_of};
use crate::field::{Field, Report};
use crate::management::{HostSettings, Service};
use crate::ros::Template;
use crate::settings::{self, SettingsDocument};
use crate::yaml::Node;

const SERVICE: &str = "AWSManagementService";
pub const NO_RESOURCES: &str = "the file declares no resources; to delete a stack, use destroy";

pub enum Contents<'a> {
    Service(Box<(Service, HostSettings)>),
    Manifests(Manifests<'a>),
    Template(Template<'a>),
}

pub struct StackFile<'a> {
    pub contents: Contents<'a>,
    pub settings: Option<Settings>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Settings,
    Service,
    Template,
    /// Anything else, which may be a manifest.
    Other,
}

impl Sort {
    pub fn of(document: &Field) -> Self {
        match document.get("kind").peek() {
            Some("Settings") => Self::Settings,
            Some(SERVICE) => Self::Service,
            None if ["ROSTemplateFormatVersion", "Resources"]
                .iter()
                .any(|key| document.get(key).is_present()) =>
            {
                Self::Template
            }
            _ => Self::Other,
        }
    }
}

impl<'a> StackFile<'a> {
    /// `None` if there is nothing to go on checking. Otherwise `report` may still hold errors.
    pub fn sort(documents: &'a [Node], report: &'a Report) -> Option<Self> {
        let (mut settings, mut whole, mut others) = (None::<SettingsDocument>, None, Vec::new());
        for document in
            documents.iter().flat_map(|document| items_of(&Field::root(document, report)))
        {
            let at = document.get("kind").at;
            match Sort::of(&document) {
                Sort::Settings if settings.is_none() => settings = Some(settings::read(&document)),
                Sort::Settings => report.error(at, "a file may hold only one Settings document"),
                Sort::Service if whole.is_some() => {
                    report.error(at, format!("a file may hold only one {SERVICE} document"))
                }
                Sort::Template if whole.is_some() => {
                    report.error(at, "a file may hold only one template")
                }
                sort @ (Sort::Service | Sort::Template) => whole = Some((sort, document)),
                Sort::Other if is_misplaced(&document, report) => {}
                Sort::Other => others.push(document),
            }
        }
        for other in others.iter().filter(|_| whole.is_some()) {
            report.error(
                other.get("kind").at,
                "a file holds one format; move this document to a file of its own",
            );
        }
        let absent = Field::absent(report);
        let [management, uses, region, parameters] =
            settings.as_ref().map_or([&absent; 4], |given| {
                [&given.management, &given.uses, &given.region, &given.parameters]
            });
        let (contents, format, unfit) = match whole {
            Some((Sort::Service, document)) => {
                let parsed = (Service::parse(&document), HostSettings::parse(management));
                (
                    Contents::Service(Box::new(parsed)),
                    "an AWSManagementService",
                    vec![uses, region, parameters],
                )
            }
            Some((_, document)) => {
                let template =
                    Template { document, region: region.clone(), parameters: parameters.clone() };
                (Contents::Template(template), "a ROS template", vec![management, uses])
            }
            None if others.is_empty() => {
                if report.is_clean() {
                    report.error(Position { line: 1, column: 1 }, NO_RESOURCES);
                }
                return None;
            }
            None => {
                let moved =
                    settings.iter().flat_map(|given| given.settings.moved.clone()).collect();
                let uses = uses.items().iter().filter_map(Field::verbatim).collect();
                (
                    Contents::Manifests(Manifests { documents: others, uses, moved }),
                    "Crossplane manifests",
                    vec![management, region, parameters],
                )
            }
        };
        for field in unfit.iter().filter(|field| field.is_present()) {
            field.refuse(format!("this setting does not apply to {format}"));
        }
        Some(Self { contents, settings: settings.map(|document| document.settings) })
    }
}

/// Refuses what is plainly no manifest.
fn is_misplaced(document: &Field, report: &Report) -> bool {
    let kind = document.get("kind");
    let is_googles = document
        .get("apiVersion")
        .peek()
        .is_none_or(|version| version.contains("gke.io") || version.starts_with("stackdrop"));
    let problem = match kind.peek() {
        None => format!(
            "this document has no `kind`; expected an {SERVICE}, a Crossplane manifest or a ROS template"
        ),
        Some(name @ ("AWSCluster" | "AWSNodePool")) if is_googles => {
            format!(
                "{name} documents are run by Google's management software, which stackdrop does not install; remove this document"
            )
        }
        Some(name) => match nearest(name, [SERVICE, "Settings"]).filter(|_| is_googles) {
            Some(near) => format!("unknown kind `{name}`; did you mean `{near}`?"),
            None => return false,
        },
    };
    report.error(kind.at, problem);
    true
}
