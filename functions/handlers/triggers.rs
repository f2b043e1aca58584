//! Reads the JSON that AWS hands to the functions. Dead letters can be any of it.

use aws_lambda_events::s3::S3EventRecord;
use lambda_runtime::Error;
use serde::Deserialize;
use serde_json::Value;
use stackdrop_backend::REQUEST_SOURCE;
use stackdrop_engine::intake::{Alarm, Arrival};
use stackdrop_engine::ports::Message;
use stackdrop_model::{StackName, Timestamp};

#[derive(Debug, PartialEq)]
pub enum Trigger {
    Message(Message),
    /// None, for the test event that S3 sends when notifications are set up.
    Arrivals(Vec<Arrival>),
    Request {
        id: String,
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
        Ok(match source.as_str() {
            REQUEST_SOURCE => Self::Request { id, detail_type, detail },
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
