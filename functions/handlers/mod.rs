//! The Lambda functions: one thin file for each trigger, chosen by `_HANDLER`.

mod batch;
mod drift;
mod intake;
mod logs;
mod rollback;
mod step;
mod sweep;
mod triggers;

use std::sync::Arc;

use aws_config::AppName;
use lambda_runtime::{Error, LambdaEvent, run, service_fn};
use stackdrop_backend::{Duty, Installation, Queues};

pub async fn serve() -> Result<(), Error> {
    logs::start();
    let installation = Installation::from_environment()?;
    let handler = std::env::var("_HANDLER")?;
    // CloudTrail then shows which function made a call, under a team's role too.
    let config =
        aws_config::from_env().app_name(AppName::new(format!("stackdrop-{handler}"))?).load().await;
    let engine = &Arc::new(
        installation.engine(&config, Duty { changes: handler == "step", ..Duty::default() }).await,
    );
    match handler.as_str() {
        "intake" => {
            run(service_fn(|event: LambdaEvent<_>| intake::handle(engine, event.payload))).await
        }
        "step" => {
            run(service_fn(|event: LambdaEvent<_>| step::handle(engine, event.payload))).await
        }
        "rollback" => {
            run(service_fn(|event: LambdaEvent<_>| rollback::handle(engine, event.payload))).await
        }
        "drift" => {
            run(service_fn(|event: LambdaEvent<_>| drift::handle(engine, event.payload))).await
        }
        "sweep" => {
            let queues = &Queues::new(&config, &installation);
            run(service_fn(|_: LambdaEvent<serde_json::Value>| sweep::handle(engine, queues))).await
        }
        other => Err(format!("there is no handler {other}").into()),
    }
}
