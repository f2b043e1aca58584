//! Changing a head: read it, edit it, and write it back unless another has done so first.

use stackdrop_model::status::StackState;
use stackdrop_model::{RunId, StackName};

use crate::head::{Announcement, Head, Request};
use crate::ports::{Event, Key, Write};
use crate::table::{DUE, STACKS, Versioned};
use crate::{Engine, Result};

/// A head being changed, and the writes that must land with it.
pub(crate) struct Draft {
    pub head: Head,
    pub version: u64,
    pub writes: Vec<Write>,
    read_as: (StackState, u32),
    run_when_read: Option<RunId>,
}

impl Draft {
    pub fn is_new(&self) -> bool {
        self.version == 0
    }

    /// Adds a request, which can then never be added again.
    pub fn add(&mut self, request: Request) {
        self.writes.push(Write::replace(
            Key::request(&self.head.stack, &request.status.id),
            &(),
            0,
        ));
        self.head.requests.push(request);
    }
}

impl Engine {
    pub(crate) async fn draft(&self, stack: &StackName) -> Result<Draft> {
        let Versioned { value, version } = self.load::<Head>(Key::head(stack)).await?;
        let head = Head { stack: stack.clone(), ..value };
        let run_when_read = head.run.as_ref().map(|run| run.id.clone());
        Ok(Draft {
            read_as: (head.state, head.revision),
            run_when_read,
            head,
            version,
            writes: Vec::new(),
        })
    }

    /// Stores a change. The same write tells the sweep, which finishes the job if we die.
    pub(crate) async fn save(&self, mut draft: Draft) -> Result<()> {
        let head = &mut draft.head;
        let (stack, state, revision) = (head.stack.clone(), head.state, head.revision);
        let is_news = draft.read_as != (state, revision);
        if is_news {
            let previous_state = draft.read_as.0;
            head.announce(|sequence| {
                Announcement::Event(Event::StateChanged {
                    stack,
                    state,
                    previous_state,
                    revision,
                    sequence,
                })
            });
        }
        head.unpublished = true;
        head.fit();
        if draft.is_new() {
            draft.writes.push(Write::put(Key::new(STACKS, &draft.head.stack), &()));
        }
        let (stack, run) = (draft.head.stack.clone(), draft.head.run.as_ref());
        let run = run.map(|run| run.id.clone()).or(draft.run_when_read.take());
        self.write_head(draft).await?;
        if is_news {
            let run = run.as_ref().map(RunId::as_str);
            tracing::info!(%stack, run, %state, revision, "the stack's state has changed");
        }
        Ok(())
    }

    pub(crate) async fn write_head(
        &self,
        Draft { head, version, mut writes, .. }: Draft,
    ) -> Result<()> {
        let due = Key::new(DUE, &head.stack);
        writes.push(match head.due(self.now()) {
            Some(at) => Write::put(due, &at),
            None => Write::delete(due),
        });
        writes.push(Write::replace(Key::head(&head.stack), &head, version));
        self.ports.store.write(writes).await
    }

    pub(crate) async fn is_taken(&self, stack: &StackName, request: &str) -> Result<bool> {
        Ok(self.item(Key::request(stack, request)).await?.is_some())
    }
}
