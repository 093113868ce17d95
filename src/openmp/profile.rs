//! The costs along a loop.

use serde::{Deserialize, Serialize};

use crate::study::standing::{quantile, sorted};

/// Calls have the same costs if their medians, bin by bin, keep this share of the work.
const SAME_COSTS: f64 = 0.9;

/// The time of each bin of equally many iterations. The last bin may have fewer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub iterations: u64,
    pub bin_width: u64,
    pub bins_ns: Vec<u64>,
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = sorted(&Vec::from_iter(values));
    (!values.is_empty()).then(|| quantile(&values, 0.5))
}

impl Profile {
    pub(super) fn is_sound(&self) -> bool {
        self.iterations > 0
            && self.bin_width > 0
            && self.iterations.div_ceil(self.bin_width) == self.bins_ns.len() as u64
    }

    pub fn work_s(&self) -> f64 {
        self.bins_ns.iter().map(|&it| 1e-9 * it as f64).sum()
    }

    /// The seconds of each of so many equal stretches. Within a bin, all iterations cost the same.
    pub fn stretches_s(&self, count: usize) -> Vec<f64> {
        let (length, width) = (self.iterations as f64, self.bin_width as f64);
        let (mut bin, mut done_ns, mut last_ns) = (0, 0.0, 0.0);
        let stretch = |number: usize| {
            let end = length * number as f64 / count as f64;
            while bin + 1 < self.bins_ns.len() && (bin + 1) as f64 * width <= end {
                (bin, done_ns) = (bin + 1, done_ns + self.bins_ns[bin] as f64);
            }
            let start = bin as f64 * width;
            let until_ns =
                done_ns + self.bins_ns[bin] as f64 * (end - start) / width.min(length - start);
            1e-9 * (until_ns - std::mem::replace(&mut last_ns, until_ns)).max(0.0)
        };
        (1..=count).map(stretch).collect()
    }

    /// One profile for calls that differ only by noise, or else their own. The most typical comes first.
    pub(super) fn typical(mut calls: Vec<Self>) -> Vec<Self> {
        calls.sort_by(|a, b| a.work_s().total_cmp(&b.work_s()));
        let middle = calls.len().saturating_sub(1) / 2;
        calls.rotate_left(middle);
        let Some(first) = calls.first() else { return calls };
        let widths = calls.iter().map(|it| it.bin_width as f64);
        let bin_width = median(widths).unwrap_or(1.0) as u64;
        if calls.iter().any(|it| it.iterations != first.iterations) {
            return calls;
        }
        let count = first.iterations.div_ceil(bin_width) as usize;
        let all = Vec::from_iter(calls.iter().map(|it| it.rebinned_ns(bin_width, count)));
        // Noise only adds time, so of two middle values the lower counts.
        let of_bin = |bin: usize| {
            sorted(&Vec::from_iter(all.iter().map(|it| it[bin])))[middle].round() as u64
        };
        let common = Self { bin_width, bins_ns: (0..count).map(of_bin).collect(), ..*first };
        if common.work_s() >= SAME_COSTS * first.work_s() { vec![common] } else { calls }
    }

    fn rebinned_ns(&self, width: u64, count: usize) -> Vec<f64> {
        let mut bins_ns = vec![0.0; count];
        for (&cost_ns, start) in
            self.bins_ns.iter().zip((0..self.iterations).step_by(self.bin_width as usize))
        {
            let end = self.iterations.min(start + self.bin_width);
            for bin in start / width..end.div_ceil(width) {
                let shared = end.min((bin + 1) * width) - start.max(bin * width);
                bins_ns[bin as usize] += cost_ns as f64 * shared as f64 / (end - start) as f64;
            }
        }
        bins_ns
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn profile(bins_ns: &[u64]) -> Profile {
        Profile { iterations: bins_ns.len() as u64, bin_width: 1, bins_ns: bins_ns.to_vec() }
    }

    #[test]
    fn a_spike_in_one_call_is_noise_and_one_in_each_is_work() {
        let noisy = [[10, 20, 900], [10, 20, 30], [10, 20, 30]].map(|it| profile(&it));
        let kept = Profile::typical(noisy.to_vec());
        assert_eq!(Vec::from_iter(kept.iter().map(|it| &it.bins_ns[..])), [[10, 20, 30]]);
        let moving = [[900, 1, 1], [1, 900, 1], [1, 1, 900]].map(|it| profile(&it));
        assert_eq!(Profile::typical(moving.to_vec()).len(), 3);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_iteration_gets_its_bins_mean(iterations in 1..200u64, bin_width in 1..40u64, count in 1..50usize) {
            let bins_ns = Vec::from_iter((0..iterations.div_ceil(bin_width)).map(|bin| 1 + bin * bin));
            let profile = Profile { iterations, bin_width, bins_ns };
            for (at, cost_s) in (0..).zip(profile.stretches_s(iterations as usize)) {
                let (bin, members) = (at / bin_width, (0..iterations).filter(|it| it / bin_width == at / bin_width));
                prop_assert!((1e9 * cost_s - (1 + bin * bin) as f64 / members.count() as f64).abs() < 1e-6);
            }
            prop_assert!((profile.stretches_s(count).iter().sum::<f64>() / profile.work_s() - 1.0).abs() < 1e-9);
        }
    }
}
