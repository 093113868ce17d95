//! `loopcast techniques`

use clap::Args;
use serde_json::json;

use super::options::Common;
use super::print;
use crate::error::Result;
use crate::technique::Technique;
use crate::technique::openmp::Runtime;

const FORMS: &str = "NAME,m sets the least chunk size m (STATIC,k deals blocks of k round-robin), and NAME,/d sets it to
ceil(N/(d·P)). libomp's dynamic needs the prefix monotonic: to behave as SS.";

/// List the techniques, when each suits, and their OMP_SCHEDULE names
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast techniques")]
pub(super) struct Techniques {}

impl Techniques {
    pub fn run(self, common: &Common) -> Result<()> {
        let kinds = |technique| {
            [Runtime::Libgomp, Runtime::Libomp, Runtime::Lb4omp]
                .map(|it| it.kind(technique).map(|kind| kind.0))
        };
        let listed = crate::Catalog::shared().techniques().map(|technique| {
            let [libgomp, libomp, lb4omp] = kinds(technique);
            json!({"technique": technique, "suits": technique.suits(), "libgomp": libgomp, "libomp": libomp, "lb4omp": lb4omp})
        });
        let json =
            json!({"techniques": listed.collect::<Vec<_>>(), "portfolio": Technique::portfolio()});
        print::result(common, json, || {
            let rows = crate::Catalog::shared().techniques().map(|technique| {
                let kinds =
                    kinds(technique).map(|kind| kind.unwrap_or_default().replace("monotonic:", ""));
                [[technique.to_string()].as_slice(), &kinds, &[technique.suits().to_owned()]]
                    .concat()
            });
            print::table(&["<technique", "<libgomp", "<libomp", "<LB4OMP", "<suits"], rows)
                + "\n"
                + FORMS
        })
    }
}
