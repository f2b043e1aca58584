//! The engine alone, on the in-memory cloud: one round of checks as stacks grow in number, and one
//! run as a stack grows in size.

use std::time::Instant;

use serde_json::json;
use stackdrop_model::status::Outcome;
use stackdrop_simulation::cloud::kinds::NETWORK;
use stackdrop_simulation::files::{file, resource};
use stackdrop_simulation::memory::Work;
use stackdrop_simulation::{User, World, simulate};

async fn measure(world: &World, what: String, work: impl Future<Output = ()>) {
    let (started, before) = (Instant::now(), world.state().count("store"));
    work.await;
    println!(
        "| {what} | {:.2} | {} |",
        started.elapsed().as_secs_f64(),
        world.state().count("store") - before
    );
}

pub fn growing() {
    println!("| Work | Seconds of CPU | Table calls |\n|---|---|---|");
    let networks = |count: usize| {
        file(
            (0..count)
                .map(|number| (format!("n{number}"), resource(NETWORK, json!({"range": number})))),
        )
    };
    for stacks in [10, 100, 1000] {
        let outcome = simulate(1, async |world| {
            for number in 0..stacks {
                assert_eq!(
                    User::new(world, &format!("stack-{number}")).deploy(&networks(1)).await.result,
                    Outcome::Done
                );
            }
            measure(world, format!("Check {stacks} stacks"), async {
                (0..stacks).for_each(|number| {
                    world.post(Work::Check(format!("stack-{number}").into()), Default::default())
                });
                world.come_to_rest().await;
            })
            .await;
        });
        assert_eq!(outcome, Ok(()));
    }
    // The simulation checks every invariant at every write, which at 5,000 would take all the time.
    for count in [50, 500] {
        let outcome = simulate(1, async |world| {
            let deploy = async {
                assert_eq!(
                    User::new(world, "large").deploy(&networks(count)).await.result,
                    Outcome::Done
                )
            };
            measure(world, format!("Create {count} resources"), deploy).await;
        });
        assert_eq!(outcome, Ok(()));
    }
}
