//! Failures, reissuing and energy in the engines, against a slow simulator and the model's promises.

use loopcast::{
    Backend, Catalog, Engine, InstructionSet, Platform, Recovery, Run, Scenario, Technique,
    Workload,
};

use crate::engine::{assert_close, on_cpu};
use crate::generate::{Dice, Plain};
use crate::reference::finish;

pub fn all_techniques() -> Vec<Technique> {
    Catalog::new().all_named(&["all"]).unwrap()
}

/// Any number of the workers fail, at times around T_bound, and each has its own power.
pub fn failing(dice: &mut Dice, plain: &Plain) -> (Scenario, Vec<(f64, f64)>) {
    let (scenario, workers) = (plain.scenario(), plain.workers.len());
    let (bound_s, share) = (scenario.t_bound(), dice.below(5));
    let mut failures = Vec::new();
    for worker in 0..workers as u32 {
        if dice.below(4) < share {
            failures.push((worker, (bound_s * dice.log(0.02, 8.0)).clamp(1e-18, 1e12)));
        }
    }
    let watts = Vec::from_iter((0..workers).map(|_| (dice.log(5.0, 50.0), dice.log(0.1, 5.0))));
    (scenario.with_failures(&failures).unwrap(), watts)
}

/// T_par, the energy, and the work lost and repeated. It hands out the given sizes, keeps the master's
/// list as a plain vector, and remembers every chunk that any worker has held.
fn slowly(
    plain: &Plain,
    scenario: &Scenario,
    sizes: &[u32],
    is_static: bool,
    reissues: bool,
    watts: &[(f64, f64)],
) -> [f64; 4] {
    let workers = plain.workers.len();
    let (mut chunks, mut next) = (Vec::<(f64, f64)>::new(), 0);
    for (at, &size) in sizes.iter().enumerate() {
        let work: f64 = plain.costs[next..next + size as usize].iter().sum();
        next += size as usize;
        match chunks.get_mut(at % workers).filter(|_| is_static && at >= workers) {
            Some(chunk) => *chunk = (chunk.0 + work, chunk.1 + 1.0),
            None => chunks.push((work, 1.0)),
        }
    }
    let (mut sent, mut holds) = (vec![0.0_f64; workers], vec![None; workers]);
    let (mut list, mut ends, mut held) =
        (Vec::new(), vec![f64::INFINITY; chunks.len()], Vec::new());
    let (mut free, mut handed_out, mut lost, mut repeated) = (0.0_f64, 0, 0.0, 0.0);
    loop {
        let w = (0..workers).min_by(|&a, &b| sent[a].total_cmp(&sent[b])).unwrap();
        list.retain(|&it| sent[w].is_infinite() || Some(it) != holds[w]);
        let is_new = handed_out < chunks.len();
        if sent[w].is_infinite() || !is_new && (!reissues || list.is_empty()) {
            break;
        }
        let chunk = if is_new { handed_out } else { list.remove(0) };
        handed_out += usize::from(is_new);
        list.push(chunk);
        free = free.max(sent[w] + plain.delay_s) + plain.overhead_s;
        let ((work, blocks), got) = (chunks[chunk], free + plain.delay_s);
        let end = finish(&plain.workers[w], got + blocks * plain.chunk_overhead_s, work);
        held.push((w, got, end));
        sent[w] = if end > scenario.failure_s(w) { f64::INFINITY } else { end };
        (holds[w], ends[chunk]) = (Some(chunk), ends[chunk].min(sent[w]));
        lost += if is_new && sent[w].is_infinite() { work } else { 0.0 };
        repeated += if is_new { 0.0 } else { work };
    }
    let t_par = ends.into_iter().fold(0.0, f64::max);
    let t_par = if next < plain.costs.len() { f64::INFINITY } else { t_par };
    let until = |w: usize| t_par.min(scenario.failure_s(w));
    let idle: f64 = (0..workers).map(|w| watts[w].1 * until(w)).sum();
    let extra = |&(w, got, end): &(usize, f64, f64)| {
        (watts[w].0 - watts[w].1) * (end.min(until(w)) - got).max(0.0)
    };
    [t_par, idle + held.iter().map(extra).sum::<f64>(), lost, repeated]
}

#[test]
fn times_energy_and_losses_are_those_of_a_slow_simulator() {
    let (mut dice, mut unfinished) = (Dice::new(71), 0);
    for _ in 0..1500 {
        let workers = dice.log(1.0, 30.0) as usize;
        let (plain, technique) = (dice.plain(workers, 600.0, false), dice.technique());
        let (scenario, watts) = failing(&mut dice, &plain);
        let recovery = [Recovery::None, Recovery::Reissue, Recovery::Reissue][dice.below(3)];
        let scenario = scenario.with_power(&watts).unwrap().with_recovery(recovery);
        let found = on_cpu(&[Run::new(&scenario, technique).with_sizes()]).remove(0);
        let (is_static, about) =
            (technique.to_string().starts_with("STATIC"), (technique, recovery, &plain));
        let [t_par, energy_j, lost, repeated] = slowly(
            &plain,
            &scenario,
            &found.sizes,
            is_static,
            recovery == Recovery::Reissue,
            &watts,
        );
        assert_eq!(found.is_finished(), t_par.is_finite(), "{about:?}");
        assert_eq!(found.is_finished(), found.energy_j.is_some());
        if let Some(found_j) = found.energy_j {
            assert_close(found.t_par, t_par, about);
            assert_close(found_j, energy_j, about);
        }
        let total: f64 = plain.costs.iter().sum();
        assert_close(total + found.lost_flop, total + lost, about);
        assert_close(total + found.repeated_flop, total + repeated, about);
        unfinished += u32::from(!found.is_finished());
    }
    assert!((200..900).contains(&unfinished), "{unfinished}");
}

#[test]
fn reissuing_finishes_if_one_worker_survives_and_is_never_later() {
    let (mut dice, all) = (Dice::new(72), all_techniques());
    for at in 0..300 {
        let workers = dice.log(1.0, 70.0) as usize;
        let plain = dice.plain(workers, 2000.0, at % 2 == 0);
        let (scenario, _) = failing(&mut dice, &plain);
        let has_survivor = (0..workers).any(|it| scenario.failure_s(it).is_infinite());
        let [with, without] = [Recovery::Reissue, Recovery::None].map(|recovery| {
            let scenario = scenario.clone().with_recovery(recovery);
            on_cpu(&Vec::from_iter(all.iter().map(|&it| Run::new(&scenario, it))))
        });
        for ((technique, with), without) in all.iter().zip(with).zip(without) {
            assert!(with.is_finished() || !has_survivor, "{technique} {plain:?}");
            assert!(with.t_par <= without.t_par, "{technique} {plain:?}");
            assert!(with.t_par >= scenario.t_bound() * (1.0 - 1e-9), "{technique} {plain:?}");
            assert_eq!((with.chunks, with.lost_flop), (without.chunks, without.lost_flop));
            assert_eq!(
                without.is_finished(),
                without.t_par.is_finite() && without.lost_flop == 0.0
            );
        }
    }
}

#[test]
fn failures_after_the_end_change_no_time() {
    let mut dice = Dice::new(73);
    for at in 0..100 {
        let workers = dice.log(1.0, 700.0) as usize;
        let plain = dice.plain(workers, 5000.0, at % 2 == 0).scenario();
        let late = plain.clone().with_failures(&[(0, 1e12)]).unwrap().with_recovery(Recovery::None);
        let [plain, late] = [plain, late].map(|scenario| {
            let runs =
                Vec::from_iter(all_techniques().into_iter().map(|it| Run::new(&scenario, it)));
            Vec::from_iter(on_cpu(&runs).into_iter().map(|it| (it.t_par, it.chunks)))
        });
        assert_eq!(plain, late);
    }
}

#[test]
fn runs_in_lockstep_end_as_they_do_alone() {
    let (mut dice, mut runs) = (Dice::new(74), Vec::new());
    for (at, workers) in [3, 3, 20, 20, 64, 600].into_iter().enumerate() {
        let plain = dice.plain(workers, 20_000.0, at % 2 == 1);
        for draw in 0..20 {
            let (scenario, watts) = failing(&mut dice, &plain);
            let scenario = if draw < 10 { scenario.with_power(&watts).unwrap() } else { scenario };
            let scenario = scenario.with_recovery([Recovery::Reissue, Recovery::None][draw % 2]);
            runs.extend(Technique::portfolio().into_iter().map(|it| Run::new(&scenario, it)));
        }
    }
    let engine = || Engine::with_threads(Backend::Cpu, 1).unwrap();
    let alone = engine().with_instruction_set(InstructionSet::Scalar).unwrap().run(&runs).unwrap();
    for (at, (found, alone)) in engine().run(&runs).unwrap().iter().zip(&alone).enumerate() {
        assert_eq!(found, alone, "run {at}");
    }
}

#[test]
fn a_copy_rescues_a_chunk_on_a_slow_worker() {
    // Worker 1 would need 100 s for its task. Worker 0 ends its own at 1 s, and the copy at 2 s.
    let platform = Platform::dedicated(vec![100.0, 1.0]).unwrap();
    let scenario =
        Scenario::new(Workload::constant(2, 100.0).unwrap(), platform, 0.0, 0.0).unwrap();
    let scenario =
        scenario.with_recovery(Recovery::Reissue).with_power(&[(10.0, 1.0), (3.0, 1.0)]).unwrap();
    for name in ["STATIC", "SS", "STEAL"] {
        let found = on_cpu(&[Run::new(&scenario, name.parse().unwrap())]).remove(0);
        assert_eq!((found.t_par, found.chunks, found.repeated_flop), (2.0, 2, 100.0), "{name}");
        assert_eq!(found.energy_j, Some(2.0 * (10.0 + 3.0)), "{name}");
    }
    assert!(scenario.clone().with_failures(&[(2, 1.0)]).is_err());
    assert!(scenario.clone().with_failures(&[(1, 0.0)]).is_err());
    assert!(scenario.clone().with_failures(&[(1, f64::NAN)]).is_err());
    assert!(scenario.with_power(&[(1.0, 1.0)]).is_err());
}
