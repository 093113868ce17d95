//! `_manifest.json`: what a dataset is made from, and the parts that it is known to have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::drawn::Span;
use super::extras::Extras;
use super::probes::{self, Probes};
use super::sweep::{self, Sweep};
use crate::disk::stored;
use crate::error::{Result, refuse};
use crate::files::settings::Settings;
use crate::technique::{Technique, check_names, with_formulas};
use crate::version::Format;

pub(crate) const FILE: &str = "_manifest.json";
/// The versions of manifests and receipts.
pub(super) const FORMAT: Format<serde_json::Value> = Format(&[]);
/// Raised whenever a seed comes to draw other scenarios.
const GENERATOR: u32 = 1;
/// Raised whenever a scenario comes to give other results.
const MODEL: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u32,
    pub generator: u32,
    pub model: u32,
    pub loopcast: String,
    pub sweep: String,
    pub sweep_id: String,
    pub seed: u64,
    pub scenarios: u64,
    pub group: u64,
    pub replications: u64,
    #[serde(serialize_with = "with_formulas")]
    pub techniques: Vec<Technique>,
    #[serde(default)]
    pub extras: Extras,
    /// The checksums of the files that the sweep names, and where their paths started from.
    pub inputs: BTreeMap<String, String>,
    pub inputs_folder: String,
    pub devices: BTreeSet<String>,
    pub parts: Vec<Part>,
    pub probes: Probes,
    /// For a dataset that is merged from several sweeps: their manifests, without parts. Its
    /// scenarios are theirs, numbered one after another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Manifest>,
}

/// A file with consecutive scenarios.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    pub scenarios: Span,
    pub bytes: u64,
    pub chunks: u64,
    pub xxh64: String,
}

/// A part's entry in a file of its own, written before the part. Shards cannot all edit the manifest.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    pub format: u32,
    pub part: Part,
    pub devices: BTreeSet<String>,
}

impl Part {
    /// The name holds the first and the last scenario.
    pub fn file(&self) -> String {
        format!("part-{:09}-{:09}.parquet", self.scenarios.start, self.scenarios.end - 1)
    }

    pub(super) fn receipt_file(&self) -> String {
        format!("_{}", self.file().replace(".parquet", ".json"))
    }
}

/// Whether a sweep writes files of this name.
pub(super) fn is_dataset_file(name: &str) -> bool {
    let is_part = name.starts_with("part-") && name.ends_with(".parquet");
    is_part || name == FILE || ["_part-", "_shard-"].iter().any(|start| name.starts_with(start))
}

impl Manifest {
    pub(super) fn of(sweep: &Sweep) -> Self {
        let folder = std::path::absolute(Path::new(".").join(&sweep.folder)).ok();
        let folder = folder.filter(|_| !sweep.inputs.is_empty()).unwrap_or_default();
        Self {
            format: FORMAT.version(),
            generator: GENERATOR,
            model: MODEL,
            loopcast: env!("CARGO_PKG_VERSION").to_owned(),
            sweep: sweep.source.clone(),
            sweep_id: format!("{:016x}", sweep.id),
            seed: sweep.seed.0,
            scenarios: sweep.scenarios,
            group: sweep.repeats.group_size,
            replications: sweep.repeats.replications,
            techniques: sweep.techniques.clone(),
            inputs: sweep.inputs.clone(),
            inputs_folder: folder.to_string_lossy().into_owned(),
            devices: BTreeSet::new(),
            parts: Vec::new(),
            probes: probes::run(&sweep.techniques),
            extras: sweep.extras,
            sources: Vec::new(),
        }
    }

    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.is_file() {
            let folder = folder.display();
            refuse!(Unreadable: "{folder} has no {FILE}; name a folder that `loopcast sweep` wrote");
        }
        let mend = "copy it again, or sweep into a new folder";
        let manifest: Self = stored::read_json(&path, &FORMAT, mend)?;
        let why = match () {
            _ if manifest.techniques.is_empty() => "no technique",
            _ if manifest.parts.iter().any(|it| it.scenarios.is_empty()) => {
                "a part without scenarios"
            }
            _ => return Ok(manifest),
        };
        refuse!(Damaged: "{} is damaged, as it lists {why}; {mend}", path.display())
    }

    /// A sweep that names the same techniques as the stored text gets the stored list, whatever
    /// those names stand for in this release. It also keeps to the stored columns.
    pub(super) fn with_own_techniques(&self, mut sweep: Sweep) -> Sweep {
        let named = Settings::parse(&self.sweep, "").and_then(|mut it| sweep::techniques(&mut it));
        if named.is_ok_and(|named| named.0 == sweep.techniques) {
            sweep.techniques.clone_from(&self.techniques);
        }
        sweep.extras.keep_to(self.extras);
        sweep
    }

    /// The manifests of its sweeps: itself, unless it is merged from several.
    pub(super) fn sweeps(&self) -> &[Self] {
        if self.sources.is_empty() { std::slice::from_ref(self) } else { &self.sources }
    }

    pub(super) fn has_scenarios_of(&self, other: &Self) -> bool {
        (&self.sweep_id, self.group, self.replications)
            == (&other.sweep_id, other.group, other.replications)
    }

    /// Equal for two complete datasets if and only if they have the same rows.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub fn identity(&self) -> String {
        let names = Vec::from_iter(self.techniques.iter().map(|it| it.definition()));
        let techniques = stored::checksum(&stored::to_json(&names));
        let Self { scenarios, sweep_id, group, replications, .. } = self;
        format!(
            "{scenarios} scenarios of sweep {sweep_id}, group {group}, replications {replications}, techniques {techniques}"
        )
    }

    /// Why rows of `other` cannot be added to this dataset.
    pub(super) fn conflict(&self, other: &Self) -> Option<String> {
        let changed =
            |(name, sum): &(&String, &String)| other.inputs.get(*name).is_some_and(|it| it != *sum);
        if let Some((name, _)) = self.inputs.iter().find(changed) {
            Some(format!("{name} had other contents"))
        } else if !self.sources.is_empty() {
            Some("it is merged from several sweeps".to_owned())
        } else if self.seed != other.seed {
            Some(format!("the seed was {}", self.seed))
        } else if !self.has_scenarios_of(other) {
            Some("the sweep had other scenarios".to_owned())
        } else if !self.extras.has_measures_of(other.extras) {
            Some("the sweep had other measures".to_owned())
        } else if let Some(own) = self.techniques.iter().find(|it| !other.techniques.contains(it)) {
            let own = own.definition();
            Some(format!(
                "the sweep had other techniques, such as {own} (to add some, name its own too)"
            ))
        } else if self.techniques != other.techniques {
            Some("the sweep had other techniques".to_owned())
        } else {
            self.other_rules(other)
        }
    }

    /// How the rules that made our rows differ from those that made `other`'s.
    pub(super) fn other_rules(&self, other: &Self) -> Option<String> {
        let (release, generator, model) = (&self.loopcast, self.generator, self.model);
        if (generator, model) != (other.generator, other.model) {
            return Some(format!(
                "loopcast {release} had version {generator} of the generator and {model} of the model"
            ));
        }
        if let Err(clash) = check_names(&[&self.techniques[..], &other.techniques].concat()) {
            return Some(clash.to_string());
        }
        let mut known = self.probes.iter().filter_map(|it| Some((it, other.probes.get(it.0)?)));
        let ((technique, _), _) = known.find(|((_, ours), theirs)| ours != theirs)?;
        Some(format!("that build of loopcast {release} gave other results for {technique}"))
    }
}
