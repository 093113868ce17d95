//! Puts the text of a kernel's shader together.

use super::kernel::{Arithmetic, Kernel, TALLIED};
use super::layout::{self, WORD_BYTES};
use super::tuning::Tuning;

macro_rules! shaders {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),*) };
}

impl Arithmetic {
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

impl Kernel {
    fn own_source(self) -> String {
        let rule = match self.plain() {
            Self::Dealt if self.has_failures() => {
                return shaders!("narrow", "tree", "recovery", "recovery_dealt").to_owned();
            }
            Self::Dealt => return shaders!("narrow", "dealt").to_owned(),
            Self::WideDealt => return shaders!("wide", "dealt", "dealt_batches").to_owned(),
            Self::WideListed => return shaders!("wide", "events", "listed", "batches").to_owned(),
            Self::Weighted => shaders!("batch", "weighted"),
            Self::Measured => shaders!("batch", "measured"),
            Self::Adaptive => shaders!("adaptive"),
            Self::Bold => shaders!("bold"),
            Self::Lb4omp => shaders!("lb4omp"),
            _ => shaders!("listed"),
        };
        let step = match self.has_failures() {
            true => shaders!("recovery", "recovery_ruled"),
            false => shaders!("events", "step"),
        };
        [shaders!("narrow", "tree"), step, rule].concat()
    }
}

/// All that a shader's text depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    kernel: Kernel,
    arithmetic: Arithmetic,
    workgroup_size: u32,
    pub banks: u32,
    bank_words: u64,
    tallies: bool,
}

impl Variant {
    pub fn new(kernel: Kernel, banks: u32, tuning: &Tuning) -> Self {
        Self {
            kernel,
            arithmetic: tuning.choice.arithmetic,
            workgroup_size: tuning.workgroup_size(kernel),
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
            "const WORKGROUP_SIZE = {workgroup_size}u;\n{}{bindings}fn table(at: u32) -> vec2<u32> {{ {table} }}\n{}{}{}",
            layout::wgsl(kernel),
            arithmetic.source(),
            shaders!("run", "curve", "rule"),
            kernel.own_source(),
        );
        if tallies { with_tallies(source) } else { source + "fn add_up_tallies() {}" }
    }
}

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
