//! Every minute: wakes overdue stacks, and answers for dead letters.

use lambda_runtime::Error;
use stackdrop_backend::Queues;
use stackdrop_engine::Engine;
use tracing::Span;

use super::logs::within;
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
            let trigger = Trigger::from_body(&letter.body).ok();
            let span = trigger.as_ref().map_or_else(Span::current, Trigger::span);
            tracing::error!(parent: &span, body = letter.body, "a message was dead-lettered");
            if within(span, bury(engine, trigger)).await.is_ok() {
                queues.discard(letter).await?;
            }
        }
    }
    Ok(())
}

async fn bury(engine: &Engine, trigger: Option<Trigger>) -> Result<(), Error> {
    match trigger {
        Some(Trigger::Message(message)) => engine.bury(&message).await?,
        Some(Trigger::Request { id, team, detail_type, detail }) => {
            if engine.admits(team.as_deref(), &id, &detail).await? {
                engine.bury_request(&id, &detail_type, &detail).await?;
            }
        }
        Some(Trigger::Alarm(alarm)) => engine.bury_alarm(&alarm).await?,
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
