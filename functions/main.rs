//! One executable. Started by Lambda it is the functions; otherwise it is the command line.

mod handlers;

use std::process::ExitCode;

#[tokio::main]
async fn main() -> ExitCode {
    if std::env::var_os("AWS_LAMBDA_RUNTIME_API").is_none() {
        return command_line().await;
    }
    match handlers::serve().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("stackdrop: {error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(feature = "cli")]
use stackdrop_cli::main as command_line;

#[cfg(not(feature = "cli"))]
async fn command_line() -> ExitCode {
    eprintln!("stackdrop: this build holds only the Lambda functions");
    ExitCode::from(2)
}
