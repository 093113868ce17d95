//! From a file of iteration times to the `OMP_SCHEDULE` to use.
//!
//! cargo run --release --example advice examples/openmp/mandelbrot.csv

use loopcast::files::Description;
use loopcast::study::Study;
use loopcast::{Backend, Engine};

fn main() -> loopcast::Result<()> {
    let costs = std::env::args().nth(1).unwrap_or("examples/openmp/mandelbrot.csv".to_owned());
    let source = Description::new().with("costs", costs)?.with("workers", 16)?.load()?;
    let (study, mut engine) = (Study::new(source, 1), Engine::new(Backend::Auto)?);

    let ranking = study.rank(&mut engine, &())?;
    let advice = study.advise(&mut engine, &ranking)?;
    for (compiler, schedule) in [("GCC", advice.libgomp), ("LLVM", advice.libomp)] {
        let Some(it) = schedule else { continue };
        println!("{compiler}: OMP_SCHEDULE={} takes {:.4} s", it.omp_schedule, it.means.t_par);
    }
    Ok(())
}
