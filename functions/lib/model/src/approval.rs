//! Which plans wait for approval.

use crate::Blueprint;
use crate::plan::{Plan, Risk};
use crate::planner::Purpose;
use crate::settings::Approval;

/// What matters to approval besides the plan.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub purpose: Purpose<'a>,
    /// `None` when the stack has no revision in force.
    pub current: Option<&'a Blueprint>,
    /// Why the guards would have it wait.
    pub grants: &'a [String],
    pub paused: bool,
    pub follows_rollback: bool,
}

/// Why a plan waits. With no reasons, it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wait {
    pub reasons: Vec<String>,
    /// No setting lifts it, and `apply --yes` does not give it.
    pub explicit: bool,
}

pub fn wait_for(plan: &Plan, circumstances: Circumstances) -> Wait {
    let Circumstances { purpose, current, grants, paused, follows_rollback } = circumstances;
    let (mut always, mut by_default) = (Vec::new(), Vec::new());
    match purpose {
        Purpose::Destroy { .. } => always.push("it destroys the stack".to_owned()),
        Purpose::Forget => always.push("it forgets the stack".to_owned()),
        Purpose::Upload if paused => always.push("the stack is paused".to_owned()),
        _ => {}
    }
    for change in &plan.changes {
        let id = &change.id;
        for risk in &change.risks {
            match risk {
                Risk::Deletes => by_default.push(format!("it deletes {id}")),
                Risk::Replaces => by_default.push(format!("it replaces {id}")),
                Risk::OverwritesHandMadeChange => {
                    by_default.push(format!("it overwrites a hand-made change to {id}"))
                }
                Risk::DeletesDisks => {
                    by_default.push(format!("it terminates {id}, and its disks go with it"))
                }
                Risk::LowersProtection => by_default.push(format!(
                    "it lowers the protection of {id}: {}",
                    change.lowers.join(", ")
                )),
                Risk::ReplacesPassword => {
                    by_default.push(format!("it replaces the password that {id} has now"))
                }
                Risk::LosesData => {
                    always.push(format!("it loses data in {id}: {}", change.loses.join(", ")))
                }
                Risk::DeletesData => always.push(format!("it deletes the data in {id}")),
                Risk::RemakesLostData => always.push(format!("it makes {id} again, empty")),
                Risk::Duplicates => always.push(format!(
                    "it creates {id}, although {}",
                    change.because.as_deref().unwrap_or_default()
                )),
                Risk::Irreversible => always.push(format!("its change to {id} cannot be undone")),
            }
        }
    }
    let new = &plan.deployment.blueprint;
    always.extend_from_slice(grants);
    let mut wait = Wait { explicit: !always.is_empty(), reasons: always };
    if purpose != Purpose::Upload {
        return wait;
    }

    let changes_something =
        !plan.changes.is_empty() || current.is_none_or(|current| current.settings != new.settings);
    if current.is_some_and(|current| current.settings.is_some()) && new.settings.is_none() {
        by_default.push("it drops the Settings document".into());
    }
    if follows_rollback && changes_something {
        by_default.push("it is the first upload after a rollback".into());
    }
    // The stricter rule governs, so that a file cannot lift the approval that guards its own plan.
    let rule = new
        .settings()
        .approval
        .max(current.map_or(Approval::Never, |current| current.settings().approval));
    if rule == Approval::Always && changes_something {
        by_default.push("the Settings say `approval: always`".into());
    }
    if rule != Approval::Never {
        wait.reasons.extend(by_default);
    }
    wait
}
