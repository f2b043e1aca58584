//! Alarms that roll back the upload which they watch.

use stackdrop_model::status::RequestKind;
use stackdrop_model::{StackName, Timestamp};

use super::{Command, Detail};
use crate::head::{Head, Request};
use crate::ports::Key;
use crate::table::{STACKS, Versioned};
use crate::{Engine, Result, until_written};

/// An alarm that has gone into the state ALARM.
#[derive(Clone, Debug, PartialEq)]
pub struct Alarm {
    pub event_id: String,
    pub name: String,
    pub arn: Option<String>,
    pub at: Timestamp,
}

impl Head {
    fn watches(&self, alarm: &Alarm) -> bool {
        let watch = self.watch.as_ref().filter(|_| !self.paused);
        watch.is_some_and(|watch| {
            // An event's time is in whole seconds.
            watch.since.as_second() <= alarm.at.as_second()
                && watch.until.is_none_or(|until| alarm.at <= until)
                && watch
                    .alarms
                    .iter()
                    .any(|name| *name == alarm.name || Some(name) == alarm.arn.as_ref())
        })
    }
}

impl Engine {
    /// Rolls back each stack that watches the alarm.
    pub async fn alarm(&self, alarm: &Alarm) -> Result<()> {
        let stacks = self.stacks_watching(alarm).await?;
        for stack in &stacks {
            until_written(|| self.ask_for_rollback(stack, alarm)).await?;
        }
        for stack in &stacks {
            self.advance(stack).await?;
        }
        Ok(())
    }

    pub(crate) async fn stacks_watching(&self, alarm: &Alarm) -> Result<Vec<StackName>> {
        let stacks = self.stacks_in(STACKS).await?;
        let heads = self.ports.store.get(&stacks.iter().map(Key::head).collect::<Vec<_>>()).await?;
        let mut watching = Vec::new();
        for (stack, item) in stacks.into_iter().zip(&heads) {
            if Versioned::<Head>::from_item(item.as_ref())?.value.watches(alarm) {
                watching.push(stack);
            }
        }
        Ok(watching)
    }

    async fn ask_for_rollback(&self, stack: &StackName, alarm: &Alarm) -> Result<()> {
        let mut draft = self.draft(stack).await?;
        if !draft.head.watches(alarm) || self.is_taken(stack, &alarm.event_id).await? {
            return Ok(());
        }
        let mut request = Request::new(&alarm.event_id, RequestKind::Rollback, self.now(), None);
        request.status.by = Some(format!("alarm {}", alarm.name));
        let detail = Detail {
            reason: Some(format!("the alarm {} went off", alarm.name)),
            ..Detail::default()
        };
        if let Err(problem) =
            self.accept(&mut draft, &mut request, Command::Rollback, &detail).await?
        {
            request.reject(problem);
        }
        draft.head.watch = None;
        draft.add(request);
        self.save(draft).await
    }
}
