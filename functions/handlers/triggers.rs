//! Reads the JSON that AWS hands to the functions. Dead letters can be any of it.

use aws_lambda_events::s3::S3EventRecord;
use lambda_runtime::Error;
use serde::Deserialize;
use serde_json::Value;
use stackdrop_backend::REQUEST_SOURCE;
use stackdrop_engine::intake::{Alarm, Arrival};
use stackdrop_engine::ports::{Message, StepId};
use stackdrop_model::{StackName, Timestamp};
use tracing::Span;

#[derive(Debug, PartialEq)]
pub enum Trigger {
    Message(Message),
    /// None, for the test event that S3 sends when notifications are set up.
    Arrivals(Vec<Arrival>),
    Request {
        id: String,
        /// The team that its source names.
        team: Option<String>,
        detail_type: String,
        detail: Value,
    },
    Alarm(Alarm),
    Schedule,
    CheckDue(StackName),
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct BusEvent {
    id: String,
    source: String,
    detail_type: String,
    time: Timestamp,
    #[serde(default)]
    resources: Vec<String>,
    #[serde(default)]
    detail: Value,
}

impl Trigger {
    pub fn from_body(body: &str) -> Result<Self, Error> {
        Self::parse(serde_json::from_str(body)?)
    }

    pub fn parse(mut json: Value) -> Result<Self, Error> {
        if let Some(records) = json.get_mut("Records") {
            let records: Vec<S3EventRecord> = serde_json::from_value(records.take())?;
            return Ok(Self::Arrivals(records.into_iter().filter_map(arrival).collect()));
        }
        if json["Event"] == "s3:TestEvent" {
            return Ok(Self::Arrivals(Vec::new()));
        }
        if json.get("detail-type").is_none() {
            return Ok(Self::Message(serde_json::from_value(json)?));
        }
        let BusEvent { id, source, detail_type, time, mut resources, detail } =
            serde_json::from_value(json)?;
        let text = |field: &str| {
            detail[field]
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| format!("the event has no {field}"))
        };
        let team = source.strip_prefix(&format!("{REQUEST_SOURCE}.")).map(str::to_owned);
        Ok(match source.as_str() {
            REQUEST_SOURCE => Self::Request { id, team: None, detail_type, detail },
            _ if team.is_some() => Self::Request { id, team, detail_type, detail },
            "aws.cloudwatch" => Self::Alarm(Alarm {
                event_id: id,
                name: text("alarmName")?,
                arn: resources.pop(),
                at: time,
            }),
            "stackdrop.schedule" => Self::CheckDue(text("stack")?.into()),
            "aws.events" => Self::Schedule,
            _ => return Err(format!("events from {source} are not ours").into()),
        })
    }

    /// Puts its stack on every line that is logged while it is acted on.
    pub fn span(&self) -> Span {
        tracing::info_span!("trigger", stack = self.stack(), run = tracing::field::Empty)
    }

    fn stack(&self) -> Option<String> {
        match self {
            Self::Message(Message::Advance { stack } | Message::Step(StepId { stack, .. }))
            | Self::CheckDue(stack) => Some(stack.to_string()),
            Self::Arrivals(arrivals) => {
                let key = &arrivals.first()?.key;
                let approved = StackName::from_approval_key(key).map(|(stack, _)| stack);
                approved.or(StackName::from_source_key(key)).map(|stack| stack.to_string())
            }
            Self::Request { detail, .. } => detail["stack"].as_str().map(str::to_owned),
            Self::Alarm(_) | Self::Schedule => None,
        }
    }

    pub fn misplaced(self) -> Error {
        format!("this function does not take {self:?}").into()
    }
}

fn arrival(record: S3EventRecord) -> Option<Arrival> {
    // The key is form-encoded: a space is `+`.
    let encoded = format!("={}", record.s3.object.key?);
    let (_, key) = form_urlencoded::parse(encoded.as_bytes()).next()?;
    Some(Arrival {
        key: key.into_owned(),
        version: record.s3.object.version_id,
        by: record.principal_id.principal_id,
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;
    use stackdrop_engine::intake::{Command, Detail};
    use stackdrop_engine::ports::Event;

    use super::*;

    fn samples(folder: &str) -> BTreeMap<String, Value> {
        let read = |path: std::path::PathBuf| {
            (
                path.file_stem().unwrap().to_str().unwrap().to_owned(),
                serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap(),
            )
        };
        std::fs::read_dir(format!("events/{folder}"))
            .unwrap()
            .map(|entry| read(entry.unwrap().path()))
            .collect()
    }

    /// The event that EventBridge makes of a `put-events` entry.
    fn delivered(entries: &Value) -> Value {
        let detail: Value = serde_json::from_str(entries[0]["Detail"].as_str().unwrap()).unwrap();
        let resources = entries[0].get("Resources").cloned().unwrap_or(json!([]));
        json!({"id": "id", "time": "2027-01-02T09:10:00Z", "source": entries[0]["Source"], "detail-type": entries[0]["DetailType"], "resources": resources, "detail": detail})
    }

    #[test]
    fn there_is_a_sample_of_every_event_in() {
        let (mut commands, mut others) = (Vec::new(), Vec::new());
        for entries in samples("in").values() {
            match Trigger::parse(delivered(entries)).unwrap() {
                Trigger::Request { detail_type, detail, .. } => {
                    commands.push(Detail::parse(&detail_type, &detail).unwrap().0)
                }
                other => others.push(other),
            }
        }
        assert!(Command::ALL.iter().all(|command| commands.contains(command)));
        let arn = Some("arn:aws:cloudwatch:us-east-1:123456789012:alarm:api-5xx".into());
        let alarm = Alarm {
            event_id: "id".into(),
            name: "api-5xx".into(),
            arn,
            at: "2027-01-02T09:10:00Z".parse().unwrap(),
        };
        assert_eq!(others, [Trigger::Alarm(alarm), Trigger::CheckDue("demo".into())]);
    }

    #[test]
    fn the_samples_of_events_out_are_what_is_published() {
        let samples = samples("out");
        assert_eq!(samples.len(), 3);
        for sample in samples.values().map(delivered) {
            let event: Event = serde_json::from_value(sample["detail"].clone()).unwrap();
            assert_eq!(
                json!([event.source(), event.detail_type(), event]),
                json!([sample["source"], sample["detail-type"], sample["detail"]])
            );
        }
    }

    #[test]
    fn what_lambda_delivers_is_understood() {
        let triggers: Vec<_> =
            samples("lambda").into_values().map(|sample| Trigger::parse(sample).unwrap()).collect();
        let [
            Trigger::Message(Message::Advance { .. }),
            Trigger::Arrivals(none),
            Trigger::Arrivals(upload),
            Trigger::Schedule,
            Trigger::Message(Message::Step(_)),
        ] = &triggers[..]
        else {
            panic!("{triggers:?}");
        };
        let arrival = Arrival {
            key: "stacks/équipe a/prod.yaml".into(),
            version: Some("example.Version_1".into()),
            by: Some("AWS:AROAEXAMPLEROLEID:deploy".into()),
        };
        assert_eq!((none.as_slice(), upload.as_slice()), (&[][..], &[arrival][..]));
    }
}
