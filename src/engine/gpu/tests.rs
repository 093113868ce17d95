//! The shaders' variants, and the engine on devices that are tiny, several, slow, faulty or lost.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::device::{Buffer, Device, Piece, Round};
use super::layout::Cell;
use super::wgpu_device::WgpuDevice;
use super::{Arithmetic, Choice, Feeder, Gpu, Pacing, Tuning, cache, open_chosen};
use crate::engine::{Backend, Engine, Outcome, Run, Unit};
use crate::error::Result;
use crate::scenario::costs::Costs;
use crate::scenario::machine::{Load, Machine, Speeds};
use crate::scenario::random::Seed;
use crate::scenario::shape::Shape;
use crate::{Availability, Platform, Scenario, Technique, Workload};

/// `None` where there is no adapter, which in CI is a failure.
fn adapter() -> Option<Gpu> {
    match open_chosen(&[]) {
        Ok(mut gpus) => Some(gpus.remove(0)),
        Err(why) if std::env::var_os("CI").is_some() => panic!("{why}"),
        Err(why) => {
            eprintln!("skipped: {why}");
            None
        }
    }
}

fn untuned(gpu: &Gpu) -> Tuning {
    gpu.tuning(Choice::untuned(true))
}

/// Those that the adapter has. lavapipe has all, and must get them all right.
fn arithmetics(gpu: &Gpu) -> Vec<Arithmetic> {
    Arithmetic::ALL.into_iter().filter(|&it| gpu.software || gpu.passes(it).unwrap()).collect()
}

#[test]
fn shader_arithmetic_is_ieee_binary64() {
    let Some(gpu) = adapter() else { return };
    for arithmetic in arithmetics(&gpu) {
        assert_eq!(gpu.self_test(arithmetic, 1 << 20).unwrap(), None, "{arithmetic}");
    }
}

fn runs(scenarios: u64, tasks: u32, workers: u32) -> Vec<Run> {
    let costs = Costs::drawn(tasks, "exponential:mean=1ms", None, Shape::Flat).unwrap();
    let load = Load::parse("uniform:low=0.1,high=1,every=3ms,steps=8").unwrap();
    let machine = Machine::new(Speeds::parse("1Gf", Some(workers)).unwrap(), load).unwrap();
    let scenario = |seed| {
        Scenario::new(costs.draw(seed, 1e9).unwrap(), machine.draw(seed).unwrap(), 1e-5, 1e-6)
            .unwrap()
    };
    let techniques = ["SS", "TSS", "AF"].map(|name| name.parse::<Technique>().unwrap());
    let scenarios = (0..scenarios).map(|index| scenario(Seed(index)));
    scenarios.flat_map(|it| techniques.map(|technique| Run::new(&it, technique))).collect()
}

fn on_cpu(runs: &[Run]) -> Vec<Outcome> {
    Engine::new(Backend::Cpu).unwrap().run(runs).unwrap()
}

/// An engine on these devices, and what it tells the user.
fn engine(backend: Backend, feeders: &[Arc<Feeder>]) -> (Engine, Arc<Mutex<String>>) {
    let heard = Arc::new(Mutex::new(String::new()));
    let log = heard.clone();
    let tell = move |note: &str| log.lock().unwrap().push_str(note);
    let engine = Engine::with_threads(Backend::Cpu, 2).unwrap().with_notes(tell);
    (engine.on(backend, feeders.iter().map(|it| it.clone() as _).collect()), heard)
}

fn on_gpu(gpu: &Gpu, tuning: Tuning) -> Engine {
    engine(Backend::Gpu, &[gpu.feeder(tuning, Pacing::WORKING)]).0
}

/// Ties everywhere, costs of 0, outages, curves of unequal lengths, a saturated master, the extremes of
/// the limits, and numbers of workers around those of a tier and of a workgroup.
fn hard_cases() -> Vec<Run> {
    let outage = Availability::cyclic(&[(0.0, 1.0), (0.3, 0.0), (0.7, 0.4)], 1.1).unwrap();
    let slow = Availability::cyclic(&[(0.0, 0.2), (0.01, 0.9)], 0.03).unwrap();
    let steady = Availability::constant(0.5).unwrap();
    let mut scenarios = Vec::new();
    for (at, workers) in [1, 4, 8, 9, 31, 32, 33, 64, 65, 97, 513, 1100].into_iter().enumerate() {
        let uneven = (0..1500).map(|task| f64::from(task * task % 7) * 1e7).collect();
        let mixed: Vec<_> =
            (0..workers).map(|it| (1e9, [&outage, &slow, &steady][it % 3])).collect();
        let (overhead_s, delay_s) = [(0.0, 0.0), (1e-5, 1e-4), (0.02, 0.0)][at % 3];
        for (workload, platform) in [
            (Workload::constant(1500, 1e7), Platform::dedicated(vec![1e9; workers])),
            (Workload::from_flop(uneven), Platform::new(&mixed)),
        ] {
            scenarios.push(Scenario::new(
                workload.unwrap(),
                platform.unwrap(),
                overhead_s,
                delay_s,
            ));
        }
    }
    for (speeds, time_s) in [([1e-3, 1e27], 0.0), ([1e27, 1e27], 1e-18), ([1e-3, 1e-3], 1e12)] {
        let wild = [1e-30, 3e-30, 0.0, 1.0, 1e30].iter().flat_map(|&cost| [cost; 30]).collect();
        let (workload, platform) =
            (Workload::from_flop(wild), Platform::dedicated(speeds.repeat(3)));
        scenarios.push(Scenario::new(workload.unwrap(), platform.unwrap(), time_s, time_s));
    }
    let mut techniques = Technique::portfolio();
    techniques.extend(["STATIC,1", "STATIC,7", "SS,3"].map(|it| it.parse::<Technique>().unwrap()));
    let mut all = [runs(3, 40_000, 100), runs(1, 3, 40)].concat();
    for scenario in scenarios.into_iter().map(Result::unwrap) {
        all.extend(techniques.iter().map(|&technique| Run::new(&scenario, technique)));
        all.push(Run::new(&scenario, "AWF".parse().unwrap()).in_step(0.45, None).with_sizes());
        all.push(Run::new(&scenario, "WF".parse().unwrap()).in_step(0.2, None));
    }
    all
}

#[test]
fn every_variant_has_the_bits_of_the_cpu_on_hard_cases() {
    let Some(gpu) = adapter() else { return };
    let batch = hard_cases();
    let expected = on_cpu(&batch);
    for (arithmetic, workgroup_size) in arithmetics(&gpu).into_iter().zip([32, 64, 128]) {
        // Few steps make runs go on from round to round.
        for (wide_from, steps) in [(u32::MAX, 512), (0, 7)] {
            let choice =
                Choice { arithmetic, workgroup_size, lanes: 4096, steps_by_kernel: [steps; 16] };
            let feeder = gpu.feeder(Tuning { wide_from, ..gpu.tuning(choice) }, Pacing::WORKING);
            let found = engine(Backend::Gpu, std::slice::from_ref(&feeder)).0.run(&batch).unwrap();
            for ((run, found), expected) in batch.iter().zip(&found).zip(&expected) {
                let (technique, workers) = (run.technique, run.scenario.workers());
                assert_eq!(found, expected, "{choice:?}, {technique} on {workers} workers");
            }
            assert_eq!(feeder.counters().wide_chunks > 0, wide_from == 0);
        }
    }
}

/// Four banks of 2,048 words, and memory for a few scenarios.
fn tiny(gpu: &Gpu) -> Tuning {
    let choice = Choice { lanes: 256, ..Choice::untuned(true) };
    Tuning { binding_bytes: 1 << 14, banks: 4, host_bytes: 1 << 17, ..gpu.tuning(choice) }
}

#[test]
fn work_far_larger_than_the_limits_streams_through_and_tables_are_split() {
    let Some(gpu) = adapter() else { return };
    let mut batch = [runs(150, 300, 5), runs(3, 5000, 100)].concat();
    batch[450] = batch[450].clone().with_sizes();
    let mut engine = on_gpu(&gpu, tiny(&gpu));
    assert_eq!(engine.run(&batch).unwrap(), on_cpu(&batch));
    assert_eq!(engine.usage().runs_cpu, 0);
}

#[test]
fn only_auto_moves_what_cannot_fit_to_the_cpu() {
    let Some(gpu) = adapter() else { return };
    let batch = [runs(1, 9000, 4), runs(3, 100, 4)].concat();
    let mut alone = on_gpu(&gpu, tiny(&gpu));
    let refusal = alone.run(&batch).unwrap_err();
    assert!(refusal.to_string().contains("9000 tasks"), "{refusal}");
    assert_eq!(alone.run(&batch[3..]).unwrap(), on_cpu(&batch[3..]), "the device still works");
    let (mut auto, heard) = engine(Backend::Auto, &[gpu.feeder(tiny(&gpu), Pacing::WORKING)]);
    assert_eq!(auto.run(&batch).unwrap(), on_cpu(&batch));
    assert_eq!(auto.warnings(), [refusal]);
    assert!(heard.lock().unwrap().contains("the CPU takes over"));
}

#[test]
fn two_adapters_of_one_name_share_a_batch_and_a_narrow_one_stays_on_the_cpu() {
    let (Some(first), Some(second)) = (adapter(), adapter()) else { return };
    let batch = runs(3000, 200, 6);
    let feeders = [first, second].map(|gpu| gpu.feeder(untuned(&gpu), Pacing::WORKING));
    engine(Backend::Auto, &feeders).0.run(&batch[..6]).unwrap();
    assert!(feeders.iter().all(|it| it.counters().uploaded_bytes == 0));
    assert_eq!(engine(Backend::Gpu, &feeders).0.run(&batch).unwrap(), on_cpu(&batch));
    assert!(feeders.iter().all(|it| it.counters().runs > 0));
}

#[test]
fn a_device_that_is_lost_midway_is_reported_and_the_cpu_redoes_its_work() {
    let Some(gpu) = adapter() else { return };
    let feeders = [gpu.feeder(untuned(&gpu), Pacing::WORKING)];
    let batch = [runs(1, 50, 2), runs(4, 100_000, 6)].concat();
    let units = batch.chunks(3).map(|runs| Ok(Unit::new(0, || Ok(((), runs.to_vec())))));
    let lose = |(), _| {
        gpu.device.destroy();
        Ok(())
    };
    let loss = engine(Backend::Gpu, &feeders).0.stream(15, units, lose).unwrap_err();
    assert!(loss.to_string().contains("failed") && !loss.is_bad_input(), "{loss}");
    let (mut auto, heard) = engine(Backend::Auto, &feeders);
    assert_eq!(auto.run(&batch).unwrap(), on_cpu(&batch));
    assert_eq!(auto.warnings(), [loss]);
    assert!(heard.lock().unwrap().contains("failed"));
}

#[test]
fn a_dispatch_that_the_driver_cuts_short_never_gives_a_wrong_result() {
    let Some(gpu) = adapter() else { return };
    let choice = Choice { steps_by_kernel: [1 << 17; 16], ..Choice::untuned(true) };
    let batch = &runs(1, 100_000, 4)[..1];
    match on_gpu(&gpu, gpu.tuning(choice)).run(batch) {
        Ok(outcomes) => assert_eq!(outcomes, on_cpu(batch)),
        Err(why) => assert!(why.to_string().contains("short"), "{why}"),
    }
}

/// A real device that misbehaves.
struct Faulty {
    device: WgpuDevice,
    /// A dropped round is not run, and its results are those of the round before, as on Metal.
    drops: fn(u32) -> bool,
    /// No round ends while a test holds this.
    gate: Arc<Mutex<()>>,
    /// It has memory for no larger buffer.
    most_bytes: u64,
    /// For each unread round, the length of its results if it was dropped.
    dropped: Mutex<Vec<Option<usize>>>,
    last_results: Mutex<Vec<Cell>>,
}

impl Faulty {
    fn new(gpu: &Gpu) -> Self {
        Self {
            device: WgpuDevice::new(gpu, untuned(gpu)),
            drops: |_| false,
            gate: Arc::default(),
            most_bytes: u64::MAX,
            dropped: Mutex::default(),
            last_results: Mutex::default(),
        }
    }

    fn feeder(self, gpu: &Gpu) -> [Arc<Feeder>; 1] {
        [Feeder::new("the faulty one", Arc::new(self), untuned(gpu), Pacing::WORKING)]
    }
}

impl Device for Faulty {
    fn reserve(&self, arena: usize, buffer: Buffer, bytes: u64) -> bool {
        bytes <= self.most_bytes && arena < 2 && self.device.reserve(arena, buffer, bytes)
    }

    fn upload(&self, pieces: &[Piece]) -> Result<()> {
        self.device.upload(pieces)
    }

    fn submit(&self, round: &Round) -> Result<()> {
        let is_dropped = (self.drops)(round.number);
        self.dropped.lock().unwrap().push(is_dropped.then(|| round.result_cells()));
        if is_dropped { Ok(()) } else { self.device.submit(round) }
    }

    fn wait(&self, read: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        drop(self.gate.lock());
        let mut last = self.last_results.lock().unwrap();
        match self.dropped.lock().unwrap().remove(0) {
            Some(cells) => last.resize(cells, Cell::default()),
            None => self.device.wait(&mut |cells| {
                *last = cells.to_vec();
                Ok(())
            })?,
        }
        read(&last)
    }
}

#[test]
fn dropped_rounds_give_an_error_or_the_answer_of_the_cpu() {
    let Some(gpu) = adapter() else { return };
    let batch = runs(300, 3000, 5);
    let expected = on_cpu(&batch);
    for drops in [|_| true, |round| round == 3, |round| round % 2 == 0] as [fn(u32) -> bool; 3] {
        let faulty = || Faulty { drops, ..Faulty::new(&gpu) }.feeder(&gpu);
        let why = engine(Backend::Gpu, &faulty()).0.run(&batch).unwrap_err();
        assert!(why.to_string().contains("dropped a round"), "{why}");

        // The CPU is held up, so that it cannot take all the work back before the fault shows.
        let feeders = faulty();
        let (mut auto, mut found) = (engine(Backend::Auto, &feeders).0, Vec::new());
        let has_failed = || crate::engine::offload::Offload::status(&*feeders[0]).fault.is_some();
        let wait = || {
            while !has_failed() {
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(((), Vec::new()))
        };
        let units =
            [Unit::new(0, || Ok(((), batch.clone()))), Unit::new(0, wait), Unit::new(0, wait)];
        let deliver = |(), outcomes| {
            found.extend(outcomes);
            Ok(())
        };
        auto.stream(900, units.into_iter().map(Ok), deliver).unwrap();
        assert_eq!(found, expected);
        assert_eq!(auto.warnings(), [why]);
    }
}

#[test]
fn the_cpu_takes_work_back_from_a_device_that_never_answers() {
    let Some(gpu) = adapter() else { return };
    let (faulty, batch) = (Faulty::new(&gpu), runs(300, 3000, 5));
    let gate = faulty.gate.clone();
    let feeders = faulty.feeder(&gpu);
    let (mut auto, closed) = (engine(Backend::Auto, &feeders).0, gate.lock());
    assert_eq!(auto.run(&batch).unwrap(), on_cpu(&batch));
    assert!(auto.usage().runs_gpu == 0 && feeders[0].counters().uploaded_bytes > 0);
    // Its late results are of runs that it no longer has, and must not pass for the next batch's.
    drop(closed);
    let next = runs(200, 500, 7);
    assert_eq!(engine(Backend::Gpu, &feeders).0.run(&next).unwrap(), on_cpu(&next));
}

#[test]
fn a_device_that_is_short_of_memory_takes_fewer_runs_at_a_time() {
    let Some(gpu) = adapter() else { return };
    let feeders = Faulty { most_bytes: 1 << 16, ..Faulty::new(&gpu) }.feeder(&gpu);
    let batch = runs(60, 2000, 20);
    assert_eq!(engine(Backend::Gpu, &feeders).0.run(&batch).unwrap(), on_cpu(&batch));
    let why = engine(Backend::Gpu, &feeders).0.run(&runs(1, 9000, 4)).unwrap_err();
    assert!(why.to_string().contains("more memory"), "{why}");
}

#[test]
fn the_tuning_for_hardware_is_sound_and_gives_the_bits_of_the_cpu() {
    let Some(mut gpu) = adapter() else { return };
    (gpu.software, gpu.identity) = (false, "an adapter of the tests".to_owned());
    let (choice, trials) = gpu.choose(&false.into()).unwrap();
    assert!(
        choice.is_sound() && trials.iter().all(|it| it.chunks_per_s > 0.0),
        "{choice:?} {trials:?}"
    );
    let batch = runs(20, 300, 5);
    assert_eq!(on_gpu(&gpu, gpu.tuning(choice)).run(&batch).unwrap(), on_cpu(&batch));
}

#[test]
fn a_cached_choice_is_read_back_unless_it_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let (path, choice) = (folder.path().join("new/tuning.json"), Choice::untuned(false));
    cache::write(&path, &choice).unwrap();
    assert_eq!(cache::read(&path), Some(choice));
    cache::write(&path, &Choice { lanes: 0, ..choice }).unwrap();
    assert_eq!(cache::read(&path), None);
    std::fs::write(&path, "{\"lanes\": 6").unwrap();
    assert_eq!(cache::read(&path), None);
}
