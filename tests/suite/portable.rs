//! The portable selector: training one, and predicting from a profile.

use loopcast::{LoopProfile, Platform, Scenario, Selector, Workload};
use proptest::prelude::*;

use crate::support::{Desk, SMALL_SWEEP, number};

#[test]
fn the_built_in_one_holds_up_on_other_draws_of_fresh_scenarios() {
    let desk = Desk::new();
    desk.write("fresh.toml", "space = 'broad'\ngroup = 1\nreplications = 2\nscenarios = 600");
    desk.run("sweep fresh.toml --out fresh --seed 77");
    let scores = desk.json("evaluate fresh --model portable --tolerance 1.5");
    assert!(number(&scores["regret_other_draw"]) < 0.035, "{}", scores["regret_other_draw"]);
    assert!((0.85..0.95).contains(&number(&scores["coverage_other_draw"])));
    assert!(number(&scores["chance_robust"]["other_draw"]["calibration_error"]) < 0.02);
}

#[test]
fn users_train_their_own_on_any_datasets_whose_sweeps_can_be_drawn_again() {
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    desk.write("costs.csv", "time_ms\n1\n7\n2\n2\n9\n");
    desk.write("own.toml", "costs = 'costs.csv'\nworkers = [2, 3]\nreplications = 3");
    desk.run("sweep small.toml --out small --technique portfolio");
    desk.run("sweep own.toml --out own");
    desk.run("sweep wide --out wide --scenarios 24");
    desk.run("dataset merge small wide --out merged");
    let trained =
        desk.json("train merged own --features portable --members 1 --epochs 2 --out model");
    assert_eq!(number(&trained["scenarios"]) + number(&trained["kept_out"]), 120.0 + 24.0 + 6.0);
    assert_eq!(desk.json("evaluate merged own --model model")["scenarios"], trained["kept_out"]);
    assert_eq!(desk.json("export c --model model --out it.h")["feature_set"], "portable-1");
    assert_eq!(desk.json("evaluate small --features portable --class tree")["scenarios"], 120);

    desk.write("costs.csv", "time_ms\n1\n7\n2\n2\n8\n");
    desk.refuses(
        "evaluate own --model portable",
        &["own", "changed", "drawing the scenarios again"],
    );
    std::fs::remove_file(desk.path("costs.csv")).unwrap();
    desk.refuses("evaluate own --model portable", &["costs.csv", "Restore"]);
    std::fs::remove_file(desk.path("small/_manifest.json")).unwrap();
    desk.refuses("evaluate small --model portable", &["no manifest"]);
    desk.refuses("export c --model builtin --out b.h", &["loopcast-1", "--features portable"]);
    desk.refuses("train wide --features moon --out moon", &["portable"]);
}

#[test]
fn a_bad_profile_is_refused_by_the_name_of_its_field() {
    let refusal = |change: fn(&mut LoopProfile)| {
        let mut profile = LoopProfile::new(vec![1e-6, 2e-6], 1000, 2, 1e-7);
        change(&mut profile);
        Selector::portable().predict_from(&profile).unwrap_err().to_string()
    };
    assert!(refusal(|it| it.cost_s.clear()).contains("1 to 256"));
    assert!(refusal(|it| it.cost_s.fill(0.0)).contains("zero"));
    assert!(refusal(|it| it.cost_s[1] = f64::NAN).contains("cost_s"));
    assert!(refusal(|it| it.delay_s = -1.0).contains("delay_s"));
    assert!(refusal(|it| it.speeds = vec![1.0; 3]).contains("3 values for 2 workers"));
    assert!(refusal(|it| it.workers = 0).contains("worker"));
    let good = LoopProfile::new(vec![1.0], 1, 1, 0.0);
    assert!(Selector::builtin().predict_from(&good).unwrap_err().to_string().contains("portable"));
}

proptest! {
    #![proptest_config(crate::properties::seeded(48))]

    #[test]
    fn a_profile_keeps_the_work_and_its_unit_of_time_does_not_matter(
        costs in prop::collection::vec(1.0..1e6f64, 1..700),
        workers in 1..40usize,
        exponent in -20..20i32,
    ) {
        let total_s = costs.iter().sum::<f64>() / 1e9;
        let platform = Platform::dedicated(vec![1e9; workers]).unwrap();
        let scenario = Scenario::new(Workload::from_flop(costs).unwrap(), platform, 1e-6, 0.0).unwrap();
        let (mut profile, selector) = (LoopProfile::of(&scenario), Selector::portable());
        let mean_s = profile.cost_s.iter().sum::<f64>() / profile.cost_s.len() as f64;
        prop_assert!((mean_s * f64::from(profile.tasks) / total_s - 1.0).abs() < 1e-9);
        let times = [&mut profile.overhead_s, &mut profile.cost_sd_s, &mut profile.cost_max_s];
        profile.cost_s.iter_mut().chain(times).for_each(|it| *it *= 2f64.powi(exponent));
        prop_assert_eq!(selector.predict_from(&profile).unwrap(), selector.predict(&scenario));
    }
}
