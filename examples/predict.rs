//! Picks a technique without simulating.
//!
//! cargo run --example predict --no-default-features --features selector

use loopcast::{Platform, Scenario, Selector, Workload};

fn main() -> loopcast::Result<()> {
    // The tasks get cheaper along the loop, and half of the workers are twice as fast as the others.
    let costs_flop = (0..10_000).map(|task| 2e6 - 190.0 * f64::from(task)).collect();
    let workers = Platform::dedicated([[2e9; 8], [1e9; 8]].concat())?;
    let scenario = Scenario::new(Workload::from_flop(costs_flop)?, workers, 1e-6, 0.0)?;

    for prediction in &Selector::builtin().predict(&scenario)[..3] {
        let doubt = if prediction.in_range { "" } else { ", outside the training data" };
        println!("{}: {:.3} times the ideal time{doubt}", prediction.technique, prediction.tau);
    }
    Ok(())
}
