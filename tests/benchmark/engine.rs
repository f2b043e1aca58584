//! The engine alone, on the in-memory cloud: one round of checks as stacks grow in number, and one
//! run as a stack grows in size.

use std::time::Instant;

use serde_json::json;
use stackdrop_model::status::Outcome;
use stackdrop_model::{Blueprint, Resource, Settings};
use stackdrop_simulation::cloud::kinds::NETWORK;
use stackdrop_simulation::files::{file, id_of, resource};
use stackdrop_simulation::memory::Work;
use stackdrop_simulation::{User, World, simulate};

/// Runs `work` in a world that `prepare` has set up, and gives the best time of three.
fn measure(what: &str, prepare: impl AsyncFn(&User), work: impl AsyncFn(&mut User)) {
    let mut results = [(0.0, 0); 3];
    for result in &mut results {
        let outcome = simulate(1, async |world| {
            world.state().is_timed = true;
            let mut user = User::new(world, "measured");
            prepare(&user).await;
            let (started, before) = (Instant::now(), world.state().capacity_units);
            work(&mut user).await;
            *result = (started.elapsed().as_secs_f64(), world.state().capacity_units - before);
        });
        assert_eq!(outcome, Ok(()));
    }
    results.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!("| {what} | {:.3} | {} |", results[0].0, results[0].1);
}

fn shaped(shape: &str, count: usize) -> Blueprint {
    let network = |number: usize| {
        let peer = match (shape, number) {
            ("chain", 1..) => Some(number - 1),
            ("fan", 1..) => Some(0),
            _ => None,
        };
        let fields = json!({"range": number, "peer": peer.map(|peer| id_of(&format!("n{peer}")))});
        let region = format!("region-{}", if shape == "regions" { number % 5 } else { 0 });
        (format!("n{number}"), Resource { region, ..resource(NETWORK, fields) })
    };
    let settings = Settings { timeout_minutes: 600, ..Settings::default() };
    Blueprint { settings: Some(settings), ..file((0..count).map(network)) }
}

async fn deploy(user: &mut User, file: &Blueprint) {
    let request = user.deploy(file).await;
    assert_eq!(request.result, Outcome::Done, "{:?}", request.errors);
}

async fn check_all(world: &World, stacks: usize) {
    for number in 0..stacks {
        world.post(Work::Check(format!("stack-{number}").into()), Default::default());
    }
    world.come_to_rest().await;
}

pub fn growing() {
    println!("| Work | Seconds of CPU | Capacity units |\n|---|---|---|");
    for stacks in [10, 100, 1000] {
        let prepare = async |user: &User| {
            for number in 0..stacks {
                let mut user = User::new(&user.world, &format!("stack-{number}"));
                deploy(&mut user, &shaped("fan", 1)).await;
            }
        };
        let work = async |user: &mut User| check_all(&user.world, stacks).await;
        measure(&format!("Check {stacks} stacks"), prepare, work);
    }
    for shape in ["chain", "fan", "regions"] {
        for count in [50, 500, 5000] {
            let file = shaped(shape, count);
            let work = async |user: &mut User| deploy(user, &file).await;
            measure(&format!("Create {count}: {shape}"), async |_| {}, work);
        }
    }
}
