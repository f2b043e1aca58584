//! The bus, on EventBridge.

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use serde::Serialize;
use stackdrop_engine::intake::{Command, Detail};
use stackdrop_engine::ports::{Clock, Event, Events};
use stackdrop_engine::{Error, Result};
use stackdrop_model::value::{to_fields, to_json};

use crate::{SystemClock, metrics, unavailable};

pub const REQUEST_SOURCE: &str = "stackdrop.request";

pub struct Bus {
    client: Client,
    name: String,
}

impl Bus {
    pub fn new(config: &SdkConfig, name: &str) -> Self {
        Self { client: Client::new(config), name: name.to_owned() }
    }

    pub async fn request(
        &self,
        team: Option<&str>,
        command: Command,
        detail: &Detail,
    ) -> Result<()> {
        let source = team.map_or(REQUEST_SOURCE.into(), |team| format!("{REQUEST_SOURCE}.{team}"));
        let mut detail = to_fields(detail);
        detail.retain(|_, value| !value.is_null());
        self.put(vec![self.entry(&source, command.detail_type(), &detail)]).await
    }

    fn entry(
        &self,
        source: &str,
        detail_type: &str,
        detail: &impl Serialize,
    ) -> PutEventsRequestEntry {
        PutEventsRequestEntry::builder()
            .event_bus_name(&self.name)
            .source(source)
            .detail_type(detail_type)
            .detail(to_json(detail))
            .build()
    }

    async fn put(&self, entries: Vec<PutEventsRequestEntry>) -> Result<()> {
        for batch in entries.chunks(10) {
            let reply = self.client.put_events().set_entries(Some(batch.to_vec())).send().await;
            // An entry can fail in a call that succeeds.
            let reply = reply.map_err(|error| unavailable("publishing events", &error))?;
            if let Some(code) = reply.entries().iter().find_map(|entry| entry.error_code()) {
                return Err(Error::Unavailable(format!("publishing events: {code}")));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Events for Bus {
    async fn publish(&self, events: Vec<Event>) -> Result<()> {
        events
            .iter()
            .filter_map(|event| metrics::line_for(event, SystemClock.now()))
            .for_each(|line| println!("{line}"));
        self.put(
            events
                .iter()
                .map(|event| self.entry(event.source(), event.detail_type(), event))
                .collect(),
        )
        .await
    }
}
