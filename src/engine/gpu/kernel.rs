//! Puts a kernel's shader together, and compiles it when it is first needed.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::feeder::lock;
use super::layout::{WIDTH, WORD_BYTES};
use super::{Gpu, Tuning};

macro_rules! shaders {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),*) };
}

/// How the shaders compute with binary64. All give the same bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Arithmetic {
    /// In 32-bit integers, which every adapter has.
    Soft32,
    Soft64,
    /// In the adapter's own f64.
    Native,
}

impl Arithmetic {
    pub const ALL: [Self; 3] = [Self::Soft32, Self::Soft64, Self::Native];

    pub(super) fn features(self) -> wgpu::Features {
        match self {
            Self::Soft32 => wgpu::Features::empty(),
            Self::Soft64 => wgpu::Features::SHADER_INT64,
            Self::Native => wgpu::Features::SHADER_INT64 | wgpu::Features::SHADER_F64,
        }
    }

    fn source(self) -> &'static str {
        match self {
            Self::Soft32 => shaders!("real", "int32", "soft"),
            Self::Soft64 => shaders!("real", "int64", "soft"),
            Self::Native => shaders!("real", "int64", "native"),
        }
    }

    pub(super) fn self_test_source(self) -> String {
        [self.source(), shaders!("self_test")].concat()
    }
}

impl Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A compute pipeline. Each family of techniques has one that gives a run a lane, and two have a wide
/// one too, which gives a long run a workgroup.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kernel {
    Dealt,
    Listed,
    Weighted,
    Measured,
    Adaptive,
    WideDealt,
    WideListed,
}

impl Kernel {
    pub const ALL: [Self; 7] = [
        Self::Dealt,
        Self::Listed,
        Self::Weighted,
        Self::Measured,
        Self::Adaptive,
        Self::WideDealt,
        Self::WideListed,
    ];

    pub fn is_wide(self) -> bool {
        matches!(self, Self::WideDealt | Self::WideListed)
    }

    pub(super) fn workgroup_size(self, tuning: &Tuning) -> u32 {
        if self.is_wide() { WIDTH } else { tuning.choice.workgroup_size }
    }

    /// The cells that its rule keeps for each worker.
    pub(super) fn worker_cells(self) -> u32 {
        match self {
            Self::Measured => 2,
            Self::Adaptive => 3,
            _ => 0,
        }
    }

    fn own_source(self) -> &'static str {
        match self {
            Self::Dealt => shaders!("narrow", "dealt"),
            Self::Listed => shaders!("narrow", "events", "tree", "listed"),
            Self::Weighted => shaders!("narrow", "events", "tree", "batch", "weighted"),
            Self::Measured => shaders!("narrow", "events", "tree", "batch", "measured"),
            Self::Adaptive => shaders!("narrow", "events", "tree", "adaptive"),
            Self::WideDealt => shaders!("wide", "dealt", "dealt_batches"),
            Self::WideListed => shaders!("wide", "events", "listed", "batches"),
        }
    }
}

/// All that a shader's text depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    kernel: Kernel,
    arithmetic: Arithmetic,
    workgroup_size: u32,
    banks: u32,
    bank_words: u64,
    tallies: bool,
}

impl Variant {
    pub fn new(kernel: Kernel, banks: u32, tuning: &Tuning) -> Self {
        Self {
            kernel,
            arithmetic: tuning.choice.arithmetic,
            workgroup_size: kernel.workgroup_size(tuning),
            banks,
            bank_words: tuning.binding_bytes / WORD_BYTES,
            tallies: tuning.tallies,
        }
    }

    pub fn source(self) -> String {
        let Self { kernel, arithmetic, workgroup_size, banks, bank_words, tallies } = self;
        let (mut bindings, mut cases) = (String::new(), String::new());
        for bank in 0..banks {
            let binding = 3 + bank;
            bindings += &format!(
                "@group(0) @binding({binding}) var<storage> bank{bank}: array<vec2<u32>>;\n"
            );
            cases += &format!("case {bank}u: {{ return bank{bank}[at % {bank_words}u]; }}\n");
        }
        let table = match banks {
            1 => "return bank0[at];".to_owned(),
            _ => format!("switch at / {bank_words}u {{ {cases} default: {{ return ZERO; }} }}"),
        };
        let source = format!(
            "const WORKGROUP_SIZE = {workgroup_size}u;\nconst WIDTH = {WIDTH}u;\n\
             const WORKER_CELLS = {}u;\n{bindings}fn table(at: u32) -> vec2<u32> {{ {table} }}\n{}{}{}",
            kernel.worker_cells(),
            arithmetic.source(),
            shaders!("run", "curve", "plan"),
            kernel.own_source(),
        );
        if tallies { with_tallies(source) } else { source + "fn add_up_tallies() {}" }
    }
}

/// The shaders' arithmetic on reals, reads of tables, and reads and writes of state.
pub(crate) const TALLIED: [&str; 8] =
    ["add", "excess", "mul", "div", "square_root", "table", "load", "store"];

fn with_tallies(mut source: String) -> String {
    let mut sums = String::new();
    for (index, name) in TALLIED.iter().enumerate() {
        let start = source.find(&format!("fn {name}(")).expect("the shaders have this function");
        let body = start + source[start..].find('{').expect("it has a body") + 1;
        source.insert_str(body, &format!("tallies[{index}] += 1u;"));
        sums += &format!("atomicAdd(&results.tallies[{index}], tallies[{index}]);");
    }
    format!("{source}var<private> tallies: array<u32, 8>;\nfn add_up_tallies() {{ {sums} }}")
}

#[derive(Clone)]
pub(super) struct Pipeline {
    pub layout: wgpu::BindGroupLayout,
    pub pipeline: wgpu::ComputePipeline,
}

/// Those that a device has compiled.
#[derive(Default)]
pub(super) struct Pipelines(Mutex<HashMap<Variant, Pipeline>>);

impl Gpu {
    pub(super) fn pipeline(&self, variant: Variant) -> Pipeline {
        let compile = || {
            let is_read_only = (0..3 + variant.banks).map(|binding| binding != 0 && binding != 2);
            self.compile(variant.source(), is_read_only)
        };
        lock(&self.pipelines.0).entry(variant).or_insert_with(compile).clone()
    }

    /// The entry point is `advance`, and `is_read_only` has an item for each storage buffer.
    pub(super) fn compile(
        &self,
        source: String,
        is_read_only: impl Iterator<Item = bool>,
    ) -> Pipeline {
        let entry = |(binding, read_only)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(is_read_only).map(entry).collect();
        let (device, source) = (&self.device, wgpu::ShaderSource::Wgsl(source.into()));
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&pipeline_layout),
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some("advance"),
            compilation_options: Default::default(),
            cache: None,
        });
        Pipeline { layout, pipeline }
    }

    /// Binds the buffers to the bindings from 0 on, and dispatches.
    pub(super) fn dispatch<'a>(
        &self,
        pass: &mut wgpu::ComputePass,
        Pipeline { layout, pipeline }: &Pipeline,
        buffers: impl IntoIterator<Item = wgpu::BufferBinding<'a>>,
        workgroups: u32,
    ) {
        let entry = |(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(buffer),
        };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.device.create_bind_group(&descriptor), &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
    }
}

#[cfg(test)]
mod tests {
    use naga::back::{hlsl, msl, spv};
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    /// Returns the SPIR-V. Metal has no f64, so the native arithmetic is not translated for it.
    fn translate(
        source: &str,
        arithmetic: Arithmetic,
    ) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
        let module = naga::front::wgsl::parse_str(source)?;
        let capabilities = match arithmetic {
            Arithmetic::Soft32 => Capabilities::empty(),
            Arithmetic::Soft64 => Capabilities::SHADER_INT64,
            Arithmetic::Native => Capabilities::SHADER_INT64 | Capabilities::FLOAT64,
        };
        let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module)?;
        if arithmetic != Arithmetic::Native {
            let options = msl::Options { lang_version: (2, 3), ..Default::default() };
            let (metal, entries) =
                msl::write_string(&module, &info, &options, &Default::default())?;
            assert!(
                metal.contains("advance") && entries.entry_point_names.iter().all(Result::is_ok)
            );
        }
        let mut direct = String::new();
        let entries = hlsl::Writer::new(&mut direct, &Default::default(), &Default::default())
            .write(&module, &info, None)?;
        assert!(direct.contains("advance") && entries.entry_point_names.iter().all(Result::is_ok));
        // As wgpu does where the driver checks the bounds of buffers.
        let mut options = spv::Options::default();
        options.bounds_check_policies.index = naga::proc::BoundsCheckPolicy::Restrict;
        Ok(spv::write_vec(&module, &info, &options, None)?)
    }

    /// `scripts/kernel-statistics` sets the variable, and so gets the usual variants' SPIR-V.
    #[test]
    fn every_shader_translates_to_spirv_msl_and_hlsl() {
        let folder = std::env::var_os("LOOPCAST_SPIRV_FOLDER").map(std::path::PathBuf::from);
        let mut translated = String::new();
        let mut spirv = |source: String, arithmetic| {
            let words = translate(&source, arithmetic).unwrap_or_else(|why| panic!("{why:?}"));
            assert_eq!(words[0], 0x0723_0203);
            translated += &source;
            words
        };
        for arithmetic in Arithmetic::ALL {
            spirv(arithmetic.self_test_source(), arithmetic);
            for kernel in Kernel::ALL {
                let usual = Variant {
                    kernel,
                    arithmetic,
                    workgroup_size: 64,
                    banks: 1,
                    bank_words: 1 << 27,
                    tallies: false,
                };
                spirv(Variant { banks: 3, tallies: true, ..usual }.source(), arithmetic);
                let words = spirv(usual.source(), arithmetic);
                if let Some(folder) = &folder {
                    let path = folder.join(format!("{kernel:?}.{arithmetic}.spv"));
                    std::fs::write(path, bytemuck::cast_slice(&words)).unwrap();
                }
            }
        }
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap() {
            let path = file.unwrap().path();
            assert!(translated.contains(&std::fs::read_to_string(&path).unwrap()), "{path:?}");
        }
    }
}
