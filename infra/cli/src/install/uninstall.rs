//! `uninstall`: deletes the functions and queues, and keeps the bucket and the table.

use anyhow::{Result, bail};
use stackdrop_model::status::StackState;

use super::cloudformation;
use crate::Exit;
use crate::read::statuses;
use crate::session::Session;
use crate::terminal::{confirm, say};

pub async fn uninstall(session: &Session, yes: bool) -> Result<Exit> {
    let mut live = statuses(session).await?;
    live.retain(|status| {
        let is_busy = status.requests.iter().any(|request| !request.result.is_final());
        let is_over = matches!(
            status.state,
            StackState::Empty
                | StackState::Planned
                | StackState::Destroyed
                | StackState::RolledBack
        );
        is_busy || !is_over || !status.resources.is_empty()
    });
    if !live.is_empty() {
        let names = Vec::from_iter(live.iter().map(|status| status.stack.as_str()));
        bail!(
            "these stacks still exist: {}. Destroy or forget each, then uninstall",
            names.join(", ")
        );
    }
    let installation = &session.installation;
    say(format!(
        "Uninstall stackdrop from account {}, region {}",
        installation.account, installation.region
    ));
    if !yes && !confirm("Go ahead?")? {
        bail!("nothing was changed; pass --yes to go ahead without being asked");
    }
    cloudformation::delete(&session.config).await?;
    say(format!(
        "Uninstalled. The bucket {} and the table {} stay, and a later install takes them back.",
        installation.bucket, installation.table
    ));
    Ok(Exit::Success)
}
