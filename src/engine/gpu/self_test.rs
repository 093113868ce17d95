//! Checks that an arithmetic gives the CPU's bits on an adapter. Vulkan promises little of f64.

use rand::Rng;
use wgpu::BufferUsages as Usage;

use super::context::Gpu;
use super::kernel::Arithmetic;
use crate::error::Result;
use crate::scenario::random::{Generator, Seed};

/// What `shaders/self_test.wgsl` works out, in its order.
const OPERATIONS: [&str; 10] = [
    "a + b",
    "a - b",
    "a * b",
    "a / b",
    "sqrt(a)",
    "floor(a)",
    "u32(a)",
    "f64(n)",
    "a * a + b",
    "(a + b) - a",
];

type Case = [f64; OPERATIONS.len()];

/// Mantissas with long runs of equal bits provoke ties, carries and cancellation.
fn awkward(generator: &mut Generator) -> f64 {
    let [bits, kind, cut, scale] = [(); 4].map(|()| generator.next_u64());
    let low_ones = (1 << (cut % 53)) - 1;
    let mantissa = match kind % 6 {
        0 => bits & !low_ones,
        1 => bits | low_ones,
        2 => bits & low_ones,
        3 => !(bits & low_ones),
        _ => bits,
    };
    let reach = [1, 3, 70, 200][(kind >> 8) as usize % 4];
    let value = f64::from_bits((1023 + scale % (2 * reach) - reach) << 52 | mantissa << 12 >> 12);
    if kind >> 16 & 63 == 0 { 0.0 } else { value }
}

fn on_cpu(a: f64, b: f64) -> Case {
    let quotient = a / if b == 0.0 { 1.0 } else { b };
    let (whole, low_word) = (f64::from(a as u32), f64::from(a.to_bits() as u32));
    [
        a + b,
        (a - b).max(0.0),
        a * b,
        quotient,
        a.sqrt(),
        a.floor(),
        whole,
        low_word,
        a * a + b,
        (a + b) - a,
    ]
}

impl Gpu {
    /// Describes the first of so many cases, a multiple of 64, in which the adapter is wrong.
    pub(crate) fn self_test(&self, arithmetic: Arithmetic, count: u32) -> Result<Option<String>> {
        let mut generator = Seed(3).generator();
        let mut cases = vec![Case::default(); count as usize];
        for (index, case) in cases.iter_mut().enumerate() {
            let (a, b) = (awkward(&mut generator), awkward(&mut generator));
            // Exact quotients and roots, and their neighbours, are the hard ones.
            case[..2].copy_from_slice(&[[a, a, a * b, b * b][index % 4], b]);
        }
        let bytes = size_of_val(&cases[..]) as u64;
        let storage = self.buffer(bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST, false);
        let read_back = self.buffer(bytes, Usage::MAP_READ | Usage::COPY_DST, false);
        self.queue.write_buffer(&storage, 0, bytemuck::cast_slice(&cases));

        // A driver that cannot compile this arithmetic may still serve with another.
        let scopes = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal]
            .map(|it| self.device.push_error_scope(it));
        let pipeline = self.compile(arithmetic.self_test_source(), [false].into_iter());
        let errors: Vec<_> =
            scopes.into_iter().rev().filter_map(|it| pollster::block_on(it.pop())).collect();
        if let Some(error) = errors.first() {
            return Ok(Some(format!("the shader does not compile: {error}")));
        }

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.dispatch(&mut pass, &pipeline, [storage.as_entire_buffer_binding()], count / 64);
        drop(pass);
        encoder.copy_buffer_to_buffer(&storage, 0, &read_back, 0, bytes);
        encoder.map_buffer_on_submit(&read_back, wgpu::MapMode::Read, .., drop);
        self.read_back(self.queue.submit([encoder.finish()]), &read_back, bytes, |found| {
            cases.iter().zip(bytemuck::cast_slice::<u8, Case>(found)).find_map(
                |(&[a, b, ..], found)| {
                    let differs =
                        |(found, expected): (&f64, f64)| found.to_bits() != expected.to_bits();
                    let wrong = found.iter().zip(on_cpu(a, b)).position(differs)?;
                    Some(format!("{} is wrong for a = {a:e} and b = {b:e}", OPERATIONS[wrong]))
                },
            )
        })
    }
}
