//! `loopcast techniques`

use clap::Args;
use serde_json::json;

use super::options::Common;
use super::print;
use crate::error::Result;
use crate::technique::openmp::Runtime;
use crate::technique::{Catalog, Technique};

const FORMS: &str = "NAME,m sets the least chunk size m (STATIC,k deals blocks of k round-robin), and NAME,/d sets it to
ceil(N/(d·P)). libomp's dynamic needs the prefix monotonic: to behave as SS.";

/// List the techniques, when each suits, and their OMP_SCHEDULE names
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast techniques")]
pub(super) struct Techniques {}

impl Techniques {
    pub fn run(self, common: &Common) -> Result<()> {
        let (mut listed, mut rows) = (Vec::new(), Vec::new());
        for technique in Catalog::shared().techniques() {
            let runtimes = [Runtime::Libgomp, Runtime::Libomp, Runtime::Lb4omp];
            let [libgomp, libomp, lb4omp] = runtimes.map(|it| Some(it.kind(technique)?.0));
            let suits = technique.suits();
            listed.push(json!({"technique": technique, "suits": suits, "libgomp": libgomp, "libomp": libomp, "lb4omp": lb4omp}));
            let cells = [Some(technique.to_string()), libgomp, libomp, lb4omp, Some(suits.into())];
            rows.push(cells.map(|it| it.unwrap_or_default().replace("monotonic:", "")).into());
        }
        let table = print::table(&["<technique", "<libgomp", "<libomp", "<LB4OMP", "<suits"], rows);
        let json = json!({"techniques": listed, "portfolio": Technique::portfolio()});
        print::result(common, json, || table + "\n" + FORMS)
    }
}
