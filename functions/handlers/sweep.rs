//! Every minute: wakes overdue stacks, and answers for dead letters.

use lambda_runtime::Error;
use stackdrop_backend::Queues;
use stackdrop_engine::Engine;

use super::triggers::Trigger;

const MOST_BATCHES: usize = 20;

pub async fn handle(engine: &Engine, queues: &Queues) -> Result<(), Error> {
    engine.sweep().await?;
    for _ in 0..MOST_BATCHES {
        let letters = queues.dead_letters().await?;
        if letters.is_empty() {
            break;
        }
        for letter in letters {
            tracing::error!(body = letter.body, "a message was dead-lettered");
            match bury(engine, &letter.body).await {
                Ok(()) => queues.discard(letter).await?,
                Err(error) => tracing::error!(%error, "the dead letter stays in its queue"),
            }
        }
    }
    Ok(())
}

async fn bury(engine: &Engine, body: &str) -> stackdrop_engine::Result<()> {
    match serde_json::from_str(body).ok().and_then(|body| Trigger::parse(body).ok()) {
        Some(Trigger::Message(message)) => engine.bury(&message).await?,
        Some(Trigger::Request { id, team, detail_type, detail }) => {
            if engine.admits(team.as_deref(), &id, &detail).await? {
                engine.bury_request(&id, &detail_type, &detail).await?;
            }
        }
        Some(Trigger::Alarm(alarm)) => drop(engine.take_alarm(&alarm).await?),
        Some(Trigger::Arrivals(arrivals)) => {
            for arrival in &arrivals {
                engine.bury_arrival(arrival).await?;
            }
        }
        // It names no stack, so the log is all that there is to tell.
        Some(Trigger::Schedule | Trigger::CheckDue(_)) | None => {}
    }
    Ok(())
}
