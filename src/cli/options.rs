//! Flags that several subcommands share.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::dataset::Dataset;
use crate::engine::Backend;
use crate::error::{Result, refuse};
use crate::files::overrides::definitions;
use crate::scenario::numbers;
use crate::selector::{FeatureSet, Selector};
use crate::technique::openmp::Runtime;
use crate::technique::{Catalog, Technique};
use crate::train::{Budget, Class, Trainer};

#[derive(Args)]
#[command(next_help_heading = "General", next_display_order = 900)]
pub(super) struct Common {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Fixes all randomness
    #[arg(long, global = true, default_value_t = 1, value_parser = numbers::count)]
    pub seed: u64,
    /// The most CPU threads to compute on [default: one per core]
    #[arg(long, global = true, value_parser = count_in::<u16>(1..=4096))]
    threads: Option<u16>,
    /// Where to simulate; the results are the same
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t)]
    pub backend: Backend,
    /// Use the adapter with this number in `devices`; repeatable
    #[arg(long, global = true, value_name = "NUMBER")]
    pub device: Vec<usize>,
}

impl Common {
    /// 0 for one per core.
    pub fn threads(&self) -> usize {
        self.threads.map_or(0, usize::from)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Training")]
pub(super) struct TrainingFlags {
    /// The feature set: portable for what is known as a loop starts [default: all of the dataset's statistics]
    #[arg(long, value_name = "SET", value_parser = feature_set)]
    features: Option<FeatureSet>,
    /// Search classes and hyperparameters for so many trials, or so long, as in 30 or 10min
    #[arg(long, value_name = "BUDGET")]
    search: Option<Budget>,
    /// The class of model; repeatable with --search [default: networks, or all with --search]
    #[arg(long, value_enum, ignore_case = true)]
    class: Vec<Class>,
    /// The number of networks in the ensemble
    #[arg(long, default_value_t = 5, value_parser = count_in::<u16>(1..=64))]
    members: u16,
    /// The most passes over the training data [default: chosen by its size]
    #[arg(long, value_parser = count_in::<u32>(1..=100_000))]
    epochs: Option<u32>,
    /// The units in each hidden layer [default: 128]
    #[arg(long, value_name = "UNITS", value_parser = count_in::<u16>(1..=1024))]
    width: Option<u16>,
    /// The number of hidden layers [default: 3]
    #[arg(long, value_name = "LAYERS", value_parser = count_in::<u16>(1..=16))]
    depth: Option<u16>,
    /// Put avoiding a bad pick before predicting τ closely
    #[arg(long)]
    cautious: bool,
    /// Train the networks on a GPU; needs a build with the feature train-gpu
    #[arg(long)]
    train_gpu: bool,
}

impl TrainingFlags {
    pub fn trainer(&self, &Common { seed, .. }: &Common) -> Result<Trainer> {
        let (&Self { search, members, epochs, width, depth, cautious, train_gpu, .. }, classes) =
            (self, self.class.clone());
        let trainer = Trainer {
            classes,
            search,
            members,
            epochs,
            width,
            depth,
            cautious,
            train_gpu,
            seed,
            tolerance: None,
        };
        trainer.check().map(|()| trainer)
    }

    pub fn feature_set(&self, dataset: &Dataset) -> Result<FeatureSet> {
        self.features.map_or_else(|| dataset.feature_set(), Ok)
    }
}

fn feature_set(text: &str) -> Result<FeatureSet> {
    match text.to_lowercase().as_str() {
        "portable" => Ok(FeatureSet::Portable1),
        name => name.parse().or_else(|_| refuse!("use portable, loopcast-1 or failures-1")),
    }
}

/// A model, and the techniques of it that may be picked.
#[derive(Args)]
pub(super) struct ModelFlags {
    /// A folder that `train` wrote, builtin or portable [default: builtin, or portable for C]
    #[arg(long)]
    model: Option<PathBuf>,
    /// Keep only this technique; repeatable [default: all that the model knows]
    #[arg(long, value_name = "NAME")]
    technique: Vec<String>,
    /// Keep only the techniques that this OpenMP runtime can run
    #[arg(long, value_enum, ignore_case = true)]
    pub runtime: Option<Runtime>,
}

impl ModelFlags {
    pub fn load(&self, default: fn() -> Selector) -> Result<(Selector, Vec<Technique>)> {
        let selector = self.model.as_deref().map_or_else(|| Ok(default()), selector)?;
        let (known, mut wanted) = (selector.techniques(&[])?, Vec::new());
        let catalog = Catalog::with_formulas(&known)?;
        for name in &self.technique {
            let mut named = named(&catalog, std::slice::from_ref(name))?;
            // A name for several, such as `all`, stands for those of them that the model knows.
            if named.iter().any(|it| known.contains(it)) {
                named.retain(|it| known.contains(it));
            }
            wanted.extend(if name.eq_ignore_ascii_case("all") { known.clone() } else { named });
        }
        let mut techniques = selector.techniques(&wanted)?;
        if let Some(runtime) = self.runtime {
            techniques.retain(|&technique| runtime.runs(technique));
            if techniques.is_empty() {
                let name = runtime.name();
                refuse!(
                    "{name} can run none of these techniques; `loopcast techniques` lists its own"
                );
            }
        }
        Ok((selector, techniques))
    }
}

/// A folder with a built-in model's name is written as `./builtin`.
pub(super) fn selector(model: &Path) -> Result<Selector> {
    match model.to_str() {
        Some("builtin") => Ok(Selector::builtin()),
        Some("portable") => Ok(Selector::portable()),
        _ => Selector::load(model),
    }
}

/// The techniques that the flags `--technique` name.
pub(super) fn named(catalog: &Catalog, names: &[String]) -> Result<Vec<Technique>> {
    catalog.all_named(names).map_err(|error| error.of_setting("technique"))
}

#[derive(Args)]
pub(super) struct DefineFlag {
    /// Add a technique whose chunk size is a formula, as in 'THIRDS=ceil(R/(3*P))'; repeatable. It may use
    /// N, P, R, i, j, mu, sigma, cv, h, last, + - * / ^, comparisons, if, ceil, floor, sqrt, ln, min and max
    #[arg(long, value_name = "NAME=FORMULA", help_heading = "The rules")]
    define: Vec<String>,
}

impl DefineFlag {
    pub fn formulas(&self) -> Result<Vec<Technique>> {
        definitions(&self.define).map_err(|error| error.of_setting("define"))
    }
}

/// Reads a flag's count, which may be written as any other: `1000`, `1e3` or `2^10`.
pub(super) fn count_in<T: TryFrom<u64>>(
    range: RangeInclusive<u64>,
) -> impl Fn(&str) -> Result<T> + Clone {
    move |text| match Some(numbers::count(text)?).filter(|it| range.contains(it)).map(T::try_from) {
        Some(Ok(count)) => Ok(count),
        _ => refuse!("it is out of range; give {} to {}", range.start(), range.end()),
    }
}
