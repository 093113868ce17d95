//! `loopcast techniques`

use clap::Args;
use serde_json::json;

use super::options::{Common, DefineFlag};
use super::print;
use crate::error::Result;
use crate::technique::openmp::Runtime;
use crate::technique::{Catalog, Technique};

const FORMS: &str = "NAME,m sets the least chunk size m (STATIC,k deals blocks of k round-robin), NAME,/d sets it to
ceil(N/(d·P)), and NAME,expert to Auto4OMP's expert chunk. A parameter comes first, as in TAP:alpha=2,8.
libomp's dynamic needs the prefix monotonic: to behave as SS. STEAL runs on the CPU alone.
The name portfolio stands for the standard 34, all for those and every name above, and auto4omp for its 11.
--define 'NAME=FORMULA' adds a rule of your own.";

/// List the techniques: their rules and sources, when each suits, and their OMP_SCHEDULE names
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast techniques")]
pub(super) struct Techniques {
    #[command(flatten)]
    define: DefineFlag,
}

impl Techniques {
    pub fn run(self, common: &Common) -> Result<()> {
        let (mut listed, mut uses, mut rules) = (Vec::new(), Vec::new(), Vec::new());
        for technique in Catalog::with_formulas(&self.define.formulas()?)?.techniques() {
            let [libgomp, libomp, lb4omp] = Runtime::ALL.map(|it| Some(it.kind(technique)?.0));
            let (suits, rule, source) = (technique.suits(), technique.rule(), technique.source());
            let parameter = technique.default_parameter();
            listed.push(json!({
                "technique": technique, "suits": suits, "rule": rule, "source": source,
                "parameter": parameter.map(|it| json!({"name": it.0, "default": it.1})),
                "libgomp": libgomp, "libomp": libomp, "lb4omp": lb4omp,
            }));
            let parameter = parameter.map_or(String::new(), |(name, default)| match default {
                Some(default) => format!("{name}={default}"),
                None => name.to_owned(),
            });
            rules.push(vec![technique.to_string(), parameter, source.into(), rule.into()]);
            if !technique.is_lb4omp() {
                let libomp = libomp.map(|it| it.trim_start_matches("monotonic:").to_owned());
                let cells =
                    [Some(technique.to_string()), libgomp, libomp, lb4omp, Some(suits.into())];
                uses.push(cells.map(Option::unwrap_or_default).into());
            }
        }
        let uses = print::table(&["<technique", "<libgomp", "<libomp", "<LB4OMP", "<suits"], uses);
        let rules = print::table(&["<technique", "<parameter", "<source", "<chunk size"], rules);
        let json = json!({"techniques": listed, "portfolio": Technique::portfolio()});
        print::result(common, json, || format!("{uses}\n{rules}\n{FORMS}"))
    }
}
