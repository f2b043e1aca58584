//! Deletes a database, leaving a final snapshot of any that could hold something.

use aws_sdk_rds::types::DbInstance;

use super::{Database, find};
use crate::kind::*;

/// A replica has no data of its own, and one that never came up has none at all. RDS takes a final
/// snapshot of neither.
fn could_hold_data(database: &DbInstance) -> bool {
    let status = owned(database.db_instance_status());
    let never_came_up = ["creating", "failed", "incompatible-network", "incompatible-restore"];
    database.read_replica_source_db_instance_identifier().is_none()
        && !never_came_up.contains(&status.as_str())
}

/// Nothing shows a database to be empty, so an undo does not lift its protection.
pub(super) async fn why_it_stays(aws: &Aws, id: &str) -> Result<Option<String>> {
    let database = find(aws, id).await?;
    let stays = could_hold_data(&database) && database.deletion_protection() == Some(true);
    Ok(stays.then(|| "it has deletion protection, and may be in use".into()))
}

/// Returns what it leaves.
pub(super) async fn delete(aws: &Aws, subject: &Subject<Database>) -> Result<Option<String>> {
    let (id, spec) = (id_of(subject), &subject.spec);
    let database = find(aws, id).await?;
    let identifier = owned(database.db_instance_identifier());
    let call = aws.rds().delete_db_instance().db_instance_identifier(&identifier);
    let call = call.set_delete_automated_backups(spec.delete_automated_backups);
    // Nobody approved an undo, so `skipFinalSnapshot` does not count in one.
    if !could_hold_data(&database) || (spec.skip_final_snapshot == Some(true) && !subject.is_undone)
    {
        call.skip_final_snapshot(true).send().await?;
        return Ok(None);
    }
    // So that the snapshot says which stack it came from.
    if database.copy_tags_to_snapshot() != Some(true)
        && database.db_instance_status() == Some("available")
    {
        let change = aws.rds().modify_db_instance().db_instance_identifier(&identifier);
        change.copy_tags_to_snapshot(true).send().await?;
    }
    let unique = format!("{identifier}-final-{}", id.to_lowercase());
    let mut snapshot = spec.final_snapshot_identifier.clone().unwrap_or(unique.clone());
    let send = |name: &str| {
        call.clone().skip_final_snapshot(false).final_db_snapshot_identifier(name).send()
    };
    match send(&snapshot).await.map_err(AwsError::from) {
        // An earlier database of this manifest left one, perhaps in an undo.
        Err(AwsError(fault)) if fault.code.starts_with("DBSnapshotAlreadyExists") => {
            send(&unique).await?;
            snapshot = unique;
        }
        outcome => drop(outcome?),
    }
    Ok(Some(format!("its final snapshot, {snapshot}")))
}
