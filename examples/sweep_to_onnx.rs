//! Simulates a small sweep, trains a selector on it, and exports that as an ONNX file.
//!
//! cargo run --release --example sweep_to_onnx -- out

use std::path::PathBuf;

use loopcast::dataset::{Dataset, Runner, Sweep};
use loopcast::selector::FeatureSet;
use loopcast::train::{Examples, Purpose, Trainer};
use loopcast::{Backend, Engine};

/// Each scenario draws a value from each range.
const SWEEP: &str = r#"
scenarios = 1000
techniques = ["STATIC", "SS", "GSS", "FAC2", "AWF-C"]
workers = "{2..64 log}"
tasks_per_worker = "{1..100 log}"
cost = "gamma:mean=1ms,cv={0.1..3 log}"
overhead = "{1..1000 log}us"
"#;

fn main() -> loopcast::Result<()> {
    let out = PathBuf::from(std::env::args_os().nth(1).unwrap_or("out".into()));
    let (data, seed, force) = (out.join("dataset"), 1, false);
    Runner::new(&Sweep::parse(SWEEP, seed, None)?, &data).run(&mut Engine::new(Backend::Auto)?)?;

    let dataset = Dataset::open(&data)?;
    let examples = Examples::read(&dataset, FeatureSet::default(), Purpose::Scoring, &())?;
    let mut trainer = Trainer::default();
    trainer.epochs = Some(20);
    let selector = trainer.train(&examples, &())?.selector;
    let scores = trainer.evaluate(&selector, &examples)?;
    println!("regret of the selector: {:.4}", scores.regret());
    println!("regret of the single best technique: {:.4}", scores.single_best_regret());

    selector.save(out.join("model"), force)?;
    selector.export_onnx(out.join("selector.onnx"), &[], force)
}
