//! Objects that land in the bucket: stack files, companions and approvals.

use serde::{Deserialize, Serialize};
use stackdrop_model::StackName;
use stackdrop_model::diagnostic::shorten;
use stackdrop_model::graph::Source;
use stackdrop_model::status::{Outcome, RequestKind};

use crate::draft::Draft;
use crate::head::{Intent, Request};
use crate::ports::{Key, ObjectInfo, Write};
use crate::reader::oversize;
use crate::table::companion_partition;
use crate::{Engine, Result, until_written};

/// Word that an object was written. Only a hint: it may be late, repeated or out of order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub key: String,
    pub version: Option<String>,
    pub by: Option<String>,
}

impl Arrival {
    /// Who wrote a version, if this is word of that one.
    fn author_of(&self, version: &str) -> Option<String> {
        let by = self.by.as_ref().filter(|_| self.version.as_deref() == Some(version));
        by.map(|by| shorten(by, 200))
    }
}

impl Engine {
    pub async fn object_arrived(&self, arrival: &Arrival) -> Result<()> {
        for stack in self.take_object(arrival).await? {
            self.advance(&stack).await?;
        }
        Ok(())
    }

    /// Records what the object asks for, and returns the stacks that may have work.
    pub(crate) async fn take_object(&self, arrival: &Arrival) -> Result<Vec<StackName>> {
        if let Some((stack, hash)) = StackName::from_approval_key(&arrival.key) {
            until_written(|| self.take_approval(&stack, hash, arrival)).await?;
            return Ok(vec![stack]);
        }
        // Any object may be some stack's companion, even one that is taken for a stack file.
        let mut stacks = self.stacks_in(&companion_partition(&arrival.key)).await?;
        if let Some(stack) = StackName::from_source_key(&arrival.key)
            && until_written(|| self.take_upload(&stack, arrival)).await?
        {
            stacks.push(stack);
        }
        Ok(stacks)
    }

    async fn take_approval(&self, stack: &StackName, hash: &str, arrival: &Arrival) -> Result<()> {
        // Anyone who can reach a queue can send word of an object. Only an approver can write one.
        let Some(object) = self.ports.objects.head(&arrival.key, None).await? else {
            return Ok(());
        };
        let mut draft = self.draft(stack).await?;
        let shown = draft.head.shown_plan.clone().filter(|shown| shown.hash == hash);
        let request = shown.and_then(|shown| draft.head.request_mut(&shown.request));
        let Some(request) =
            request.filter(|request| request.status.result == Outcome::AwaitingApproval)
        else {
            return Ok(());
        };
        request.approved = Some(hash.to_owned());
        request.status.approved_by = arrival.author_of(&object.version);
        request.status.result = Outcome::Waiting;
        self.save(draft).await
    }

    /// Returns whether the object is a stack file.
    async fn take_upload(&self, stack: &StackName, arrival: &Arrival) -> Result<bool> {
        // The head is read first, so a writer that saw an older version than another's must lose.
        let mut draft = self.draft(stack).await?;
        let Some(current) = self.ports.objects.head(&arrival.key, None).await? else {
            return Ok(false);
        };
        // Whatever lands on a deployed stack's key is answered, so that nobody waits in vain.
        let is_own_key =
            draft.head.revision > 0 && draft.head.source_key.as_ref() == Some(&arrival.key);
        if !is_own_key && self.is_companion(&arrival.key, &current).await? {
            return Ok(false);
        }
        let before = draft.head.clone();
        let upload = |version: &str| {
            let source = Source { key: arrival.key.clone(), version: version.to_owned() };
            Request::new(version, RequestKind::Upload, self.now(), Some(Intent::Upload(source)))
        };
        if let Some(version) =
            arrival.version.as_ref().filter(|version| **version != current.version)
            && !self.is_taken(stack, version).await?
            && self.ports.objects.head(&arrival.key, Some(version)).await?.is_some()
        {
            let mut overtaken = upload(version);
            overtaken.end(Outcome::Superseded, Vec::new());
            draft.add(overtaken);
        }
        if !self.is_taken(stack, &current.version).await? {
            queue_upload(&mut draft, upload(&current.version), &arrival.key);
        }
        if let Some(request) =
            arrival.version.as_ref().and_then(|version| draft.head.request_mut(version))
        {
            // The first word stands, so that a later message cannot put an upload down to another.
            if request.status.kind == RequestKind::Upload && request.status.by.is_none() {
                request.status.by = arrival.author_of(&request.status.id);
            }
        }
        if draft.head != before {
            self.save(draft).await?;
        }
        Ok(true)
    }

    async fn is_companion(&self, key: &str, object: &ObjectInfo) -> Result<bool> {
        if !key.to_ascii_lowercase().ends_with(".json") || oversize(object.size).is_some() {
            return Ok(false);
        }
        let bytes = self.ports.objects.get(key, Some(&object.version)).await?;
        Ok(bytes.is_none_or(|bytes| self.ports.reader.is_companion(&bytes)))
    }
}

fn queue_upload(draft: &mut Draft, mut request: Request, key: &str) {
    let head = &mut draft.head;
    if let Err(problem) = head.stack.check() {
        request.reject(problem);
    } else if let Some(first) = head.source_key.as_ref().filter(|first| *first != key) {
        request.reject(format!("this stack's file is {first}; upload to that key"));
    } else {
        head.source_key = Some(key.to_owned());
        head.supersede(|other| {
            matches!(other.intent, Some(Intent::Upload(_)))
                || other.status.result == Outcome::AwaitingApproval
        });
        draft.stop_seeking();
    }
    draft.add(request);
}

impl Draft {
    /// Companions that arrive from now on retry nothing.
    pub(crate) fn stop_seeking(&mut self) {
        for key in std::mem::take(&mut self.head.sought).into_keys() {
            self.writes.push(Write::delete(Key::new(companion_partition(&key), &self.head.stack)));
        }
    }
}
