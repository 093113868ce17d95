//! The modules `train` and `selector`, as a program uses them.

use loopcast::Observer;
use loopcast::dataset::{Dataset, Runner, Sweep};
use loopcast::selector::FeatureSet;
use loopcast::train::{Budget, Class, Examples, ModelFolder, Pipeline, Purpose, Trainer};
use loopcast::{Backend, Engine, ErrorKind, Features, Platform, Scenario, Selector, Workload};
use serde_json::json;

use crate::support::{Desk, SMALL_SWEEP, trained};

fn read(desk: &Desk, folder: &str, purpose: Purpose) -> Examples {
    let dataset = Dataset::open(desk.path(folder)).unwrap();
    Examples::read(&dataset, FeatureSet::default(), purpose, &()).unwrap()
}

fn sweep(desk: &Desk, text: &str, folder: &str) {
    let (sweep, mut engine) =
        (Sweep::parse(text, 1, None).unwrap(), Engine::new(Backend::Cpu).unwrap());
    Runner::new(&sweep, &desk.path(folder)).run(&mut engine).unwrap();
}

fn trainer(change: impl FnOnce(&mut Trainer)) -> Trainer {
    let mut trainer = Trainer::default();
    change(&mut trainer);
    trainer
}

/// 24 tasks of 1 ms and no overhead, so τ is a step function of the technique and the workers.
const STEPS: &str = r#"
scenarios = 400
group = 1
techniques = ["SS", "SS,16"]
workers = { choose = [2, 5, 8] }
tasks = 24
cost = "1ms"
overhead = 0
"#;

fn equal_tasks(workers: usize) -> Scenario {
    let platform = Platform::dedicated(vec![1e9; workers]).unwrap();
    Scenario::new(Workload::constant(24, 1e6).unwrap(), platform, 0.0, 0.0).unwrap()
}

#[test]
fn every_kind_of_tree_recovers_a_step_function() {
    let desk = Desk::new();
    sweep(&desk, STEPS, "data");
    let examples = read(&desk, "data", Purpose::Scoring);
    for class in [Class::Tree, Class::DecisionTable, Class::BaggedTrees, Class::BoostedTrees] {
        let trainer = trainer(|it| it.classes = vec![class]);
        let selector = trainer.train(&examples, &()).unwrap().selector;
        for workers in [2, 5, 8] {
            // The busiest worker has ⌈24 / P⌉ single tasks, or one chunk of 16.
            let busiest = [24usize.div_ceil(workers), 16];
            for (found, tasks) in selector.predict(&equal_tasks(workers)).iter().zip(busiest) {
                let tau = (tasks * workers) as f64 / 24.0;
                assert!((found.tau / tau - 1.0).abs() < 1e-3, "{class}, {workers}: {found:?}");
            }
        }
        let scores = trainer.evaluate(&selector, &examples).unwrap();
        assert_eq!((scores.regret(), scores.scenarios, scores.left_out), (0.0, 40, 360));
        assert!(!selector.predict(&equal_tasks(12))[0].in_range);
        let outside = selector.outside(&Features::of(&equal_tasks(12)));
        assert!(outside.iter().any(|&at| selector.feature_set().names()[at] == "log_workers"));
    }
}

#[test]
fn a_program_gets_what_the_commands_print_and_write() {
    let (desk, networks) = (trained(), trainer(|it| it.epochs = Some(3)));
    let examples = read(&desk, "out/dataset", Purpose::Scoring);
    let selector = networks.train(&examples, &()).unwrap().selector;
    selector.save(desk.path("model"), false).unwrap();
    selector.export_onnx(desk.path("selector.onnx"), &[], false).unwrap();
    for name in ["model/weights.bin", "selector.onnx"] {
        assert!(desk.read(name) == desk.read(&format!("out/{name}")), "{name}");
    }
    let scores = networks.evaluate(&Selector::load(desk.path("model")).unwrap(), &examples);
    assert_eq!(json!(scores.unwrap()), desk.json("evaluate out/dataset --model out/model"));

    let held = read(&desk, "out/dataset", Purpose::HoldOut("workers=5..9".parse().unwrap()));
    let scores = trainer(|it| it.classes = vec![Class::Tree]).cross_validate(&held, &()).unwrap();
    assert_eq!(
        json!(scores),
        desk.json("evaluate out/dataset --class tree --hold-out workers=5..9")
    );

    let pipeline = Pipeline::new(desk.path("own"), false).unwrap();
    sweep(&desk, SMALL_SWEEP, "own/dataset");
    pipeline.finish(&networks, &read(&desk, "own/dataset", Purpose::Scoring), &()).unwrap();
    assert!(desk.read("own/model/model.json") == desk.read("out/model/model.json"));
}

#[test]
fn wrong_arguments_are_errors_with_a_kind_and_a_place() {
    struct Stop;
    impl Observer for Stop {
        fn should_stop(&self) -> bool {
            true
        }
    }
    let desk = Desk::new();
    sweep(&desk, STEPS, "data");
    let examples = read(&desk, "data", Purpose::Training);
    let refusal = |change: fn(&mut Trainer)| trainer(change).train(&examples, &Stop).unwrap_err();
    assert_eq!(refusal(|it| it.members = 0).setting(), Some("members"));
    assert_eq!(refusal(|it| it.epochs = Some(0)).setting(), Some("epochs"));
    assert_eq!(refusal(|it| it.classes = vec![Class::Tree; 2]).setting(), Some("class"));
    assert_eq!(refusal(|it| it.search = Some(Budget::Trials(0))).kind(), ErrorKind::Invalid);
    assert_eq!(refusal(|_| ()).kind(), ErrorKind::Interrupted);

    let (builtin, model) = (Selector::builtin(), desk.path("model"));
    assert_eq!(
        Trainer::default().evaluate(&builtin, &examples).unwrap_err().kind(),
        ErrorKind::Invalid
    );
    assert_eq!("loopcast-99".parse::<FeatureSet>().unwrap_err().kind(), ErrorKind::NewerFormat);
    assert_eq!(Selector::load(&model).unwrap_err().kind(), ErrorKind::Unreadable);
    builtin.save(&model, false).unwrap();
    assert_eq!(ModelFolder::claim(&model, false).err().unwrap().kind(), ErrorKind::Exists);
    desk.write("model/weights.bin", "cut short");
    let error = Selector::load(&model).unwrap_err();
    assert_eq!(
        (error.kind(), error.file()),
        (ErrorKind::Damaged, Some(&*model.join("weights.bin")))
    );
}

#[test]
fn the_size_of_the_networks_and_their_caution_can_be_set() {
    let desk = crate::support::trained();
    let train = "train out/dataset --members 1 --epochs 2 --width 40 --depth 2";
    let found = desk.json(&format!("{train} --out plain"));
    assert_eq!([&found["model"]["width"], &found["model"]["depth"]], [40, 2]);
    assert_eq!(desk.read("plain/weights.bin").len(), 4 * (82 * 40 + 41 * 40 + 41 * (1 + 2 * 8)));
    desk.run(&format!("{train} --cautious --out cautious"));
    assert!(desk.read("plain/weights.bin") != desk.read("cautious/weights.bin"));
    desk.refuses(&format!("{train} --search 2 --out both"), &["--search", "--width"]);
    desk.refuses(&format!("{train} --class tree --out tree"), &["--class", "networks"]);
}
