//! What a reading needs to know of the account.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use stackdrop_engine::cloud::FaultKind;
use stackdrop_engine::reader::ReadError;

use crate::Formats;
use crate::lookup::Found;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Region(String),
    Role(String),
    /// Its answer is the ARN.
    Key {
        region: String,
        key: String,
    },
    /// Its answer is the current version.
    Secret(String),
    /// Its answer is the VPC's id.
    Subnet {
        region: String,
        id: String,
    },
}

#[derive(Clone, Default, PartialEq)]
pub enum Answer {
    #[default]
    NotAsked,
    Yes(String),
    No,
    Refused(String),
}

#[derive(Default)]
pub struct Facts(BTreeMap<Question, Answer>);

impl Question {
    async fn put(&self, formats: &Formats) -> Found<String> {
        let lookup = &formats.lookup;
        Ok(match self {
            Self::Region(region) if *region == lookup.home().region => Some(String::new()),
            Self::Region(region) => lookup.zones(region).await?.map(|_| String::new()),
            Self::Role(name) => lookup.role(name).await?.map(|()| String::new()),
            Self::Key { region, key } => lookup.key(region, key).await?.map(|key| key.arn),
            Self::Secret(name) => formats.secret_version(name).await?,
            Self::Subnet { region, id } => {
                lookup.subnet(region, id).await?.map(|subnet| subnet.vpc)
            }
        })
    }
}

impl Facts {
    pub fn ask(&mut self, question: Question) -> Answer {
        self.0.entry(question).or_default().clone()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.0.keys().filter_map(|question| {
            if let Question::Secret(name) = question { Some(name) } else { None }
        })
    }

    /// Returns whether a second reading would differ from the first.
    pub async fn answer(&mut self, formats: &Formats) -> Result<bool, ReadError> {
        // Any other question about a region that is not there would fail.
        let (regions, others): (Vec<_>, Vec<_>) =
            self.0.keys().cloned().partition(|question| matches!(question, Question::Region(_)));
        for questions in [regions, others] {
            let put = |question: Question| async move { (question.put(formats).await, question) };
            for (found, question) in
                stream::iter(questions).map(put).buffered(10).collect::<Vec<_>>().await
            {
                let answer = match found {
                    Ok(found) => found.map_or(Answer::No, Answer::Yes),
                    Err(fault) if fault.kind == FaultKind::Refused => {
                        Answer::Refused(fault.to_string())
                    }
                    Err(fault) => return Err(ReadError::Unavailable(fault.to_string())),
                };
                self.0.insert(question, answer);
            }
            if self.0.values().any(|answer| matches!(answer, Answer::No | Answer::Refused(_))) {
                return Ok(true);
            }
        }
        Ok(self.0.values().any(|answer| *answer != Answer::Yes(String::new())))
    }
}
