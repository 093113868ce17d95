//! The flags that describe a scenario.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde_json::{Value, json};

use super::print;
use crate::error::Result;
use crate::files::description::{self, Description, NEXT_FILE, Origin};
use crate::files::inputs::Files;
use crate::report::words;
use crate::scenario::recipe::Recipe;

/// Declares each flag as text, under the name of its key in a [`Description`].
macro_rules! flags {
    ($($heading:literal: { $($(#[doc = $help:literal])+ $key:ident = $value:literal,)* })*) => {
        #[derive(Args)]
        pub(super) struct ScenarioFlags {
            /// A TOML file with any of the keys below; flags override it
            #[arg(long, value_name = "FILE.toml")]
            scenario: Option<PathBuf>,
            /// One cost per task: a list, a table, JSON, .npy, WfFormat or a Ninja log; - is standard input.
            /// Several are recordings of one loop, and each task gets its least cost
            #[arg(long, value_name = "FILE", help_heading = "The loop")]
            costs: Vec<String>,
            $($(
                $(#[doc = $help])+
                #[arg(long, value_name = $value, help_heading = $heading, allow_negative_numbers = true)]
                $key: Option<String>,
            )*)*
        }

        impl ScenarioFlags {
            fn given(&self) -> impl Iterator<Item = (&'static str, &String)> {
                [$($((stringify!($key), &self.$key),)*)*].into_iter().filter_map(|it| Some((it.0, it.1.as_ref()?)))
            }
        }
    };
}

flags! {
    "The loop": {
        /// The table's column of costs, by name or number
        column = "NAME",
        /// A column of start times, to subtract from the end times in --column
        minus = "NAME",
        /// The kind of task to take from a WfFormat file
        task_kind = "NAME",
        /// given or longest-first
        order = "ORDER",
        /// flop, s, ms, us or ns; needed unless the file names its unit
        cost_unit = "UNIT",
        /// point or comma, for files whose numbers can be read both ways
        decimal = "MARK",
        /// The number of tasks to generate
        tasks = "N",
        /// Generated costs, such as exponential:mean=1ms or gamma:mean=2e8,cv=0.5
        cost = "DIST",
        /// Their level along the loop: flat, rising, falling, hump or blocks, as in rising:ratio=4
        shape = "SHAPE",
    }
    "The machine": {
        /// The number of workers
        workers = "P",
        /// Peak speeds: 2Gf, a mix such as 8x2Gf,16x1Gf, or a distribution [default: 1Gf]
        speed = "SPEED",
        /// Drawn for each worker, such as uniform:low=0.1,high=1; add ,every=5,cycle=500 to vary it
        availability = "DIST",
        /// Measured availability: a table with the columns time, worker and value
        availability_file = "FILE",
        /// The time after which that table repeats [default: its last values hold]
        availability_cycle = "TIME",
        /// A SimGrid platform; each core of each host is a worker
        platform = "FILE.xml",
        /// The platform's host that only schedules
        master = "HOST",
    }
    "The cost of scheduling": {
        /// The master's time per request [default: 100ns]
        overhead = "TIME",
        /// The latency of each message [default: the platform's, or 0]
        latency = "TIME",
        /// Such as 10Gbps or 1.25e9, which is bytes per second [default: the platform's, or unlimited]
        bandwidth = "RATE",
        /// The size of each message [default: 64]
        message_bytes = "BYTES",
    }
}

/// The scenario that the user described, and the values that were assumed where they said nothing.
pub(super) struct Described {
    pub recipe: Recipe,
    description: Description,
    assumed: Vec<(&'static str, Value, String)>,
    /// What the user has been told about its files.
    pub notes: Vec<String>,
}

impl ScenarioFlags {
    pub fn describe(&self) -> Result<Described> {
        let mut files = Files::default();
        let described = Described::new(self.description()?, &mut files)?;
        print::notes(&files.notes);
        Ok(Described { notes: files.notes, ..described })
    }

    /// What the flags say, which may be only a part of a scenario.
    pub fn description(&self) -> Result<Description> {
        let mut description =
            self.scenario.as_deref().map(Description::load).transpose()?.unwrap_or_default();
        let costs = Some(self.costs.join(NEXT_FILE)).filter(|_| !self.costs.is_empty());
        for (key, text) in self.given().chain(costs.iter().map(|names| ("costs", names))) {
            let place = format!("--{}", key.replace('_', "-"));
            description.set(key, text.clone(), Arc::new(Origin { place, ..Origin::default() }));
        }
        Ok(description)
    }
}

impl Described {
    pub fn new(description: Description, files: &mut Files) -> Result<Self> {
        description.resolve(files).map(|recipe| Self::resolved(description, recipe))
    }

    pub fn resolved(description: Description, recipe: Recipe) -> Self {
        let network = recipe.network;
        let bandwidth = match network.bandwidth {
            f64::INFINITY => (json!("unlimited"), "unlimited".to_owned()),
            limit => (json!(limit), format!("{} B/s", words::figure(limit))),
        };
        let mut assumed = vec![
            ("speed", json!(1e9), "1Gf".to_owned()),
            ("availability", json!(1.0), "1".to_owned()),
            ("overhead", json!(network.overhead_s), words::round_time(network.overhead_s)),
            ("latency", json!(network.latency_s), words::round_time(network.latency_s)),
            ("bandwidth", bandwidth.0, bandwidth.1),
            ("message_bytes", json!(network.message_bytes), network.message_bytes.to_string()),
        ];
        let given = |key: &str| description.text(key).is_some();
        assumed.retain(|&(key, ..)| match key {
            "speed" => !given(key) && !given("platform"),
            "availability" => !given(key) && !given("platform") && !given("availability_file"),
            _ => !given(key),
        });
        Self { recipe, description, assumed, notes: Vec::new() }
    }

    /// The speed of equal workers makes no difference to costs that are times.
    fn shown(&self) -> impl Iterator<Item = &(&'static str, Value, String)> {
        self.assumed.iter().filter(|it| it.0 != "speed" || !self.recipe.costs.is_timed())
    }

    /// What was given and then what was assumed, as names and values.
    pub fn settings(&self) -> Vec<(String, String)> {
        let given = description::keys()
            .filter_map(|key| Some((key, self.description.text(key)?.replace(NEXT_FILE, ", "))));
        let assumed = self.shown().map(|it| (it.0, format!("{} (assumed)", it.2)));
        given.chain(assumed).map(|(key, value)| (key.replace('_', " "), value)).collect()
    }

    pub fn assumed_json(&self) -> Value {
        Value::Object(self.assumed.iter().map(|it| (it.0.to_owned(), it.1.clone())).collect())
    }

    pub fn assumed_items(&self) -> impl Iterator<Item = String> {
        self.shown().map(|it| format!("{} {}", it.0.replace('_', " "), it.2))
    }

    /// A line of text, or none if nothing was assumed.
    pub fn assumed_line(&self) -> String {
        let items: Vec<String> = self.assumed_items().collect();
        if items.is_empty() { String::new() } else { format!("Assumed: {}.\n", items.join(", ")) }
    }
}
