//! Keeps the head under DynamoDB's 400 KB, whatever is sent to a stack. A head that could not be
//! written would take no request ever again.

use stackdrop_model::value::to_json;

use crate::head::{Announcement, Head};

/// Of a request's detail. Fifty may wait.
pub(crate) const LARGEST_DETAIL: usize = 4 * 1024;
/// Of the alarms that a file watches.
pub(crate) const LARGEST_WATCH: usize = 16 * 1024;
const LARGEST_HEAD: usize = 350 * 1000;
const MOST_ENDED_REQUESTS: usize = 50;
const MOST_ERRORS_IN_ALL: usize = 200;

fn halve<T>(list: &mut Vec<T>) -> bool {
    let was_long = list.len() > 1;
    list.truncate(list.len().div_ceil(2));
    was_long
}

impl Head {
    pub(crate) fn fit(&mut self) {
        self.forget_old_requests();
        while to_json(self).len() > LARGEST_HEAD && self.shrink() {}
    }

    fn forget_old_requests(&mut self) {
        let (mut ended, mut errors) = (0, 0);
        self.requests.reverse();
        self.requests.retain(|request| {
            ended += usize::from(request.status.result.is_final());
            errors += request.status.errors.len();
            !request.status.result.is_final()
                || (ended <= MOST_ENDED_REQUESTS && errors <= MOST_ERRORS_IN_ALL)
        });
        self.requests.reverse();
    }

    /// Gives up what is only for people to read, the oldest first. Returns whether there was any.
    fn shrink(&mut self) -> bool {
        let ended = self.requests.iter().enumerate().filter(|(_, it)| it.status.result.is_final());
        // Someone may still be waiting to read the last.
        if let [oldest, _, ..] = Vec::from_iter(ended.map(|(place, _)| place))[..] {
            self.requests.remove(oldest);
            return true;
        }
        let mut shrunk =
            halve(&mut self.notes) | halve(&mut self.drift.findings) | halve(&mut self.leftovers);
        for request in &mut self.requests {
            shrunk |= halve(&mut request.status.errors);
        }
        if let Some(shown) = &mut self.shown_plan {
            shrunk |= halve(&mut shown.waits_because);
        }
        let oldest_event =
            self.outbox.iter().position(|(_, it)| matches!(it, Announcement::Event(_)));
        shrunk || oldest_event.map(|place| self.outbox.remove(place)).is_some()
    }
}
