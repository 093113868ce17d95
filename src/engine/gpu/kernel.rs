//! Puts a family's shader together, and compiles it when it is first needed.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::Gpu;
use super::adapter::Tuning;
use crate::technique::Family;

macro_rules! shaders {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),*) };
}

/// A family's own shaders, and the 16-byte cells that its rule keeps for each worker.
fn family_parts(family: Family) -> (&'static str, u32) {
    macro_rules! rule {
        ($($name:literal),*) => { shaders!("requests", "events", "plan", $($name),*) };
    }
    match family {
        Family::Dealt => (shaders!("plan", "dealt"), 0),
        Family::Listed => (rule!("listed"), 0),
        Family::Weighted => (rule!("batch", "weighted"), 0),
        Family::Measured => (rule!("batch", "measured"), 2),
        Family::Adaptive => (rule!("adaptive"), 3),
        Family::Own => unreachable!("the stream keeps these runs on the CPU"),
    }
}

/// The cells of state for each worker, its pending request included.
pub(super) fn cells_per_worker(family: Family) -> u32 {
    1 + family_parts(family).1
}

fn source(family: Family, banks: usize, tuning: &Tuning) -> String {
    let (own, worker_cells) = family_parts(family);
    let Tuning { workgroup_size, steps, binding_bytes, .. } = tuning;
    let (mut bindings, mut cases, bank_words) = (String::new(), String::new(), binding_bytes / 8);
    for bank in 0..banks {
        let binding = 3 + bank;
        bindings +=
            &format!("@group(0) @binding({binding}) var<storage> bank{bank}: array<vec2<u32>>;\n");
        cases += &format!("case {bank}u: {{ return bank{bank}[at % {bank_words}u]; }}\n");
    }
    let table = match banks {
        1 => "return bank0[at];".to_owned(),
        _ => format!("switch at / {bank_words}u {{ {cases} default: {{ return ZERO; }} }}"),
    };
    let source = format!(
        "const WORKGROUP_SIZE = {workgroup_size}u;\nconst STEPS = {steps}u;\n\
         const WORKER_CELLS = {worker_cells}u;\n{bindings}\
         fn table(at: u32) -> vec2<u32> {{ {table} }}\n{}{own}",
        shaders!("real", "run", "lanes", "curve")
    );
    if tuning.tallies { with_tallies(source) } else { source + "fn add_up_tallies() {}" }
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
        sums += &format!("atomicAdd(&news.tallies[{index}], tallies[{index}]);");
    }
    format!("{source}var<private> tallies: array<u32, 8>;\nfn add_up_tallies() {{ {sums} }}")
}

#[derive(Clone)]
pub(super) struct Kernel {
    pub layout: wgpu::BindGroupLayout,
    pub admit: wgpu::ComputePipeline,
    pub advance: wgpu::ComputePipeline,
}

/// A device's pipelines, by family and number of banks.
#[derive(Default)]
pub(super) struct Kernels(Mutex<HashMap<(Family, usize), Kernel>>);

impl Gpu {
    pub(super) fn kernel(&self, family: Family, banks: usize) -> Kernel {
        let mut kernels = self.kernels.0.lock().unwrap_or_else(PoisonError::into_inner);
        kernels.entry((family, banks)).or_insert_with(|| self.compile(family, banks)).clone()
    }

    fn compile(&self, family: Family, banks: usize) -> Kernel {
        let entry = |binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding != 0 && binding != 2 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..3 + banks as u32).map(entry).collect();
        let device = &self.device;
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let module = self.module(source(family, banks, &self.tuning));
        let pipeline = |entry_point| self.pipeline(&module, Some(&pipeline_layout), entry_point);
        Kernel { admit: pipeline("admit"), advance: pipeline("advance"), layout }
    }

    pub(super) fn module(&self, source: String) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    pub(super) fn pipeline(
        &self,
        module: &wgpu::ShaderModule,
        layout: Option<&wgpu::PipelineLayout>,
        entry_point: &str,
    ) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry_point),
            layout,
            module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// Binds whole buffers to the bindings from 0 on.
    pub(super) fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        buffers: impl IntoIterator<Item = &'a wgpu::Buffer>,
    ) -> wgpu::BindGroup {
        let entry = |(binding, buffer): (u32, &'a wgpu::Buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use naga::back::{hlsl, msl, spv};
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;
    use crate::{Platform, Scenario, Technique, Workload};

    fn translate(source: &str) -> Result<[String; 2], Box<dyn std::error::Error>> {
        let module = naga::front::wgsl::parse_str(source)?;
        // With no capabilities, native 64-bit numbers are refused.
        let info =
            Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module)?;
        let words = spv::write_vec(&module, &info, &Default::default(), None)?;
        assert_eq!(words[0], 0x0723_0203);
        let options = msl::Options { lang_version: (2, 1), ..Default::default() };
        let (metal, entries) = msl::write_string(&module, &info, &options, &Default::default())?;
        assert!(entries.entry_point_names.iter().all(Result::is_ok));
        let mut direct = String::new();
        let entries = hlsl::Writer::new(&mut direct, &Default::default(), &Default::default())
            .write(&module, &info, None)?;
        assert!(entries.entry_point_names.iter().all(Result::is_ok));
        Ok([metal, direct])
    }

    #[test]
    fn every_shader_translates_to_spirv_msl_and_hlsl() {
        let (workload, platform) = (Workload::constant(9, 1.0), Platform::dedicated(vec![1.0; 2]));
        let scenario = Scenario::new(workload.unwrap(), platform.unwrap(), 0.0, 0.0).unwrap();
        let families: BTreeSet<_> =
            Technique::portfolio().iter().map(|it| it.plan(&scenario).family).collect();
        let mut translated = String::new();
        for (family, (banks, tallies)) in
            families.iter().flat_map(|&it| [(it, (1, false)), (it, (3, true))])
        {
            let tuning = Tuning {
                lanes: 64,
                workgroup_size: 64,
                steps: 512,
                binding_bytes: 1 << 27,
                banks: 3,
                state_bytes: 1 << 27,
                interleave: 1,
                tallies,
            };
            let source = source(family, banks, &tuning);
            let texts = translate(&source).unwrap_or_else(|why| panic!("{family:?}: {why:?}"));
            assert!(texts.iter().all(|text| text.contains("advance")));
            translated += &source;
        }
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap() {
            let path = file.unwrap().path();
            assert!(translated.contains(&std::fs::read_to_string(&path).unwrap()), "{path:?}");
        }
    }
}
