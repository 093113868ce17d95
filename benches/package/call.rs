//! The Rust side of `overhead.py`. For each line of costs in seconds, it prints the seconds of one call.

use std::hint::black_box;
use std::time::Instant;

use loopcast::files::Description;
use loopcast::study::Study;
use loopcast::{Backend, Engine, Result};

const CALLS: u32 = 1000;

fn main() -> Result<()> {
    let mut engine = Engine::new(Backend::Auto)?;
    for line in std::io::stdin().lines().map_while(std::result::Result::ok) {
        let costs = Vec::from_iter(line.split(' ').filter_map(|it| it.parse::<f64>().ok()));
        let started = Instant::now();
        for _ in 0..CALLS {
            let description = Description::new().with_costs(costs.clone());
            let source = description.with("cost_unit", "s")?.with("workers", 16)?.load()?;
            let mut study = Study::new(source, 1);
            study.techniques = vec!["FAC2".parse()?];
            black_box(study.rank(&mut engine, &())?);
        }
        println!("{}", (started.elapsed() / CALLS).as_secs_f64());
    }
    Ok(())
}
