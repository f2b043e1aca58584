//! What a reading needs to know of the clouds. The first reading only collects its questions.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use stackdrop_engine::cloud::{Fault, FaultKind};
use stackdrop_engine::reader::ReadError;
use stackdrop_model::graph::{Pins, Source};
use stackdrop_model::value::to_json;
use stackdrop_model::{Position, SecretRef, StackName};

use crate::Formats;
use crate::field::{Report, secret_name};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Zones(String),
    /// The Kubernetes versions that a region offers.
    Versions(String),
    Account,
    /// Its answer is the current version.
    Secret(String),
    /// Whether an earlier upload, at the place that was pinned, holds this same value.
    Unchanged(SecretRef, String),
}

pub struct Facts<'a> {
    pub stack: &'a StackName,
    source: &'a Source,
    /// The last revision's.
    pub pinned: &'a Pins,
    pub pins: Pins,
    /// The texts of the passwords that the file holds.
    pub passwords: BTreeSet<String>,
    asked: BTreeSet<Question>,
    answers: BTreeMap<Question, Result<Vec<String>, String>>,
    report: &'a Report,
}

impl<'a> Facts<'a> {
    pub fn new(
        stack: &'a StackName,
        source: &'a Source,
        pinned: &'a Pins,
        report: &'a Report,
    ) -> Self {
        Self {
            stack,
            source,
            pinned,
            pins: Pins::new(),
            passwords: BTreeSet::new(),
            asked: BTreeSet::new(),
            answers: BTreeMap::new(),
            report,
        }
    }

    /// `None` until it has been put, and after a refusal, which is reported.
    pub fn ask(&mut self, question: Question, at: Position) -> Option<Vec<String>> {
        let answer = self.answers.get(&question).cloned();
        self.asked.insert(question);
        answer?.map_err(|why| self.report.error(at, why)).ok()
    }

    /// Those of earlier revisions keep their places, so that an index goes on meaning one zone.
    pub fn zones(&mut self, region: &str, at: Position) -> Option<Vec<String>> {
        let (offered, pin) =
            (self.ask(Question::Zones(region.into()), at)?, format!("zones {region}"));
        let mut zones = Vec::from_iter(
            self.pinned
                .get(&pin)
                .into_iter()
                .flat_map(|zones| zones.split_whitespace().map(str::to_owned)),
        );
        let new = Vec::from_iter(offered.into_iter().filter(|zone| !zones.contains(zone)));
        zones.extend(new);
        self.pins.insert(pin, zones.join(" "));
        Some(zones)
    }

    /// Where a secret is, given its text in the file. `label` names it from one revision to the next.
    pub fn secret(
        &mut self,
        text: &str,
        (at, pointer): (Position, Option<String>),
        label: &str,
    ) -> SecretRef {
        if let Some(short) = secret_name(text) {
            let (stack, name) = (self.stack, self.stack.secret(short));
            let versions = self.ask(Question::Secret(name.clone()), at);
            if versions.as_ref().is_some_and(Vec::is_empty) {
                self.report.error(
                    at,
                    format!(
                        "there is no secret {name}; run `stackdrop secret put {stack} {short}`"
                    ),
                );
            }
            return SecretRef::Stored { name, version: versions.into_iter().flatten().next() };
        }
        let pin = format!("secret {label}");
        let earlier =
            self.pinned.get(&pin).and_then(|pinned| serde_json::from_str::<SecretRef>(pinned).ok());
        let unchanged = earlier.filter(|earlier| {
            self.ask(Question::Unchanged(earlier.clone(), text.into()), at)
                .is_some_and(|yes| !yes.is_empty())
        });
        let Source { key, version } = self.source.clone();
        let place = unchanged.unwrap_or(SecretRef::Written { key, version, at, pointer });
        self.pins.insert(pin, to_json(&place));
        place
    }

    /// Returns whether anything new was learnt.
    pub async fn answer(&mut self, formats: &Formats) -> Result<bool, ReadError> {
        let stack = self.stack;
        let open = self.asked.iter().filter(|question| !self.answers.contains_key(question));
        let answers = try_join_all(open.map(|question| async move {
            match question.put(formats, stack).await {
                Ok(answer) => Ok((question.clone(), Ok(answer))),
                Err(fault) if fault.kind == FaultKind::Refused => {
                    Ok((question.clone(), Err(fault.to_string())))
                }
                Err(fault) => Err(ReadError::Unavailable(fault.to_string())),
            }
        }))
        .await?;
        let learnt = !answers.is_empty();
        self.answers.extend(answers);
        Ok(learnt)
    }
}

impl Question {
    async fn put(&self, formats: &Formats, stack: &StackName) -> Result<Vec<String>, Fault> {
        let alibaba = &formats.alibaba;
        Ok(match self {
            Self::Zones(region) => alibaba.zones(stack, region).await?,
            Self::Versions(region) => alibaba.kubernetes_versions(stack, region).await?,
            Self::Account => {
                let absent =
                    || Fault::refused("add accountId to the secret that holds Alibaba Cloud's key");
                vec![alibaba.account(stack).await?.ok_or_else(absent)?]
            }
            Self::Secret(name) => Vec::from_iter(formats.secret_version(name).await?),
            Self::Unchanged(place, value) => {
                Vec::from_iter(alibaba.is_written(place, value).await.then(String::new))
            }
        })
    }
}
