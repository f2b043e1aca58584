//! `cargo simulate COUNT [FIRST]` runs seeds. With a count of 1 it prints each thing that happens.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use stackdrop_simulation::run_seed;

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> =
        std::env::args().skip(1).map(|argument| argument.parse()).collect();
    let (count, first) = match numbers.as_deref() {
        Ok(&[count]) => (count, 0),
        Ok(&[count, first]) => (count, first),
        _ => {
            eprintln!("usage: cargo simulate COUNT [FIRST_SEED]");
            return ExitCode::from(2);
        }
    };
    let (next, failed, started) = (AtomicU64::new(first), AtomicU64::new(0), Instant::now());
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|seed| *seed < first + count)
        {
            if let Err(violation) = run_seed(seed, None, count == 1) {
                println!("seed {seed}: {violation}\n  replay it with: cargo simulate 1 {seed}");
                failed.fetch_add(1, Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let failed = failed.into_inner();
    println!(
        "{count} seeds from {first} in {:.0} s\n{} passed, {failed} failed",
        started.elapsed().as_secs_f64(),
        count - failed
    );
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
