//! Techniques that are defined by a formula.

use loopcast::{Agent, Backend, Engine, ErrorKind, Platform, Run, Scenario, Technique, Workload};
use proptest::prelude::*;

use crate::generate::Dice;
use crate::properties::seeded;
use crate::support::{Desk, SMALL_SWEEP, gpu, on_cpu, outcome};

const TWINS: [(&str, &str); 6] = [
    ("GSS", "ceil(R/P)"),
    ("PLS", "if(i < P, ceil(N/(2*P)), ceil(R/P))"),
    ("FISS", "max(1, floor(N/(5*P))) + j*floor(2*N/(15*P))"),
    ("FAC2", "if(i == j*P, ceil(R/(2*P)), last)"),
    ("TAP", "ceil(R/P + (1.3*cv)^2/2 - 1.3*cv*sqrt(2*R/P + (1.3*cv)^2/4))"),
    ("SS", "1"),
];

fn twin_runs(scenario: &Scenario, least: &str) -> Vec<Run> {
    let pair = |(name, formula)| [format!("{name}{least}"), format!("TWIN{least}={formula}")];
    let techniques = TWINS.into_iter().flat_map(pair).map(|it| it.parse().unwrap());
    techniques.map(|it| Run::new(scenario, it).with_sizes()).collect()
}

fn hundred() -> Scenario {
    let workload = Workload::from_flop([2.0, 6.0].repeat(50)).unwrap();
    Scenario::new(workload, Platform::dedicated(vec![2.0; 4]).unwrap(), 3.0, 0.0).unwrap()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn formulas_give_the_bits_of_the_built_in_rules(seed: u64, workers in 1..90_usize, ties: bool, least in "|,3|,/16") {
        let runs = twin_runs(&Dice::new(seed).plain(workers, 9000.0, ties).scenario(), &least);
        for (pair, twin) in runs.chunks(2).zip(TWINS) {
            prop_assert_eq!(on_cpu(&pair[..1]), on_cpu(&pair[1..]), "{:?}", twin);
        }
    }

    #[test]
    fn no_text_makes_it_panic(text in r"(R|P|i|last|mu|0|2\.5|1e9|[-+*/^(),<=. é]|if\(|ln\(|max\(){0,14}") {
        if let Ok(technique) = Technique::from_formula("ANY", &text) {
            let run = Run::new(&hundred(), technique).with_sizes();
            match Engine::with_threads(Backend::Cpu, 1).unwrap().run(&[run]) {
                Ok(outcomes) => prop_assert_eq!(outcomes[0].sizes.iter().sum::<u32>(), 100),
                Err(error) => prop_assert!(error.to_string().contains("not a number")),
            }
        }
    }
}

#[test]
fn so_they_do_in_the_shaders() {
    let Some(mut engine) = gpu() else { return };
    let runs = twin_runs(&Dice::new(4).plain(40, 9000.0, false).scenario(), "");
    for pair in runs.chunks(2) {
        assert_eq!(engine.run(&pair[1..]).unwrap(), on_cpu(&pair[..1]));
    }
    assert_eq!(engine.usage().runs_gpu, 6);
}

#[test]
fn operators_and_variables_mean_what_the_manual_says() {
    for (formula, first) in [
        ("2 + 3 * 4 - 6 / 2", 11),
        ("2 ^ 3 ^ 2 / 64", 8),
        ("-2 ^ 2 + 9", 5),
        ("20 * 2 ^ -1 - 3 - 2", 5),
        ("7.99", 7),
        ("0 - 5", 1),
        ("1e30", 100),
        ("1 + (3 <= 3) + 2 * (3 < 3) + 4 * (2 != 3) + 8 * (2 >= 3) + 16 * (3 > 2)", 22),
        ("min(9, 4, 6) * max(1, 2)", 8),
        ("10 * ln(3) + sqrt(16)", 14),
        ("if(P > 9, 0 / 0, 6)", 6),
        ("N / P + i + j + last", 25),
        ("10 * mu + sigma + 4 * cv + 10 * h", 53),
    ] {
        assert_eq!(outcome(&hundred(), &format!("X={formula}")).sizes[0], first, "{formula}");
    }
    assert_eq!(outcome(&hundred(), "X=2*last+1").sizes, [1, 3, 7, 15, 31, 43]);
}

#[test]
fn a_bad_formula_is_refused_at_its_place() {
    for (formula, place, words) in [
        ("ceil(R/(3*Q))", 11, "\"Q\" is not known"),
        ("ceil(R/P", 9, "ends where a comma or a closing )"),
        ("R/P)", 4, "closes nothing"),
        ("3P", 2, "an operator such as *"),
        ("R * / 2", 5, "\"/\" stands where a number"),
        ("1 + if(R, 2)", 5, "if takes 3 arguments, not 2"),
        ("1 < R < 9", 7, "chained"),
        ("1e999", 1, "no finite number"),
        ("", 1, "the formula ends"),
    ] {
        let message = Technique::from_formula("X", formula).unwrap_err().to_string();
        let mark = format!("\n  {formula}\n  {}^", " ".repeat(place - 1));
        assert!(message.contains(words) && message.ends_with(&mark), "{message}");
    }
    for past in
        [format!("{}1{}", "(".repeat(33), ")".repeat(33)), "-".repeat(900), "1+".repeat(1 << 20)]
    {
        assert_eq!(Technique::from_formula("X", &past).unwrap_err().kind(), ErrorKind::PastLimit);
    }
    let (desk, simulate) = (Desk::new(), "simulate --tasks 100 --cost 1ms --workers 4");
    for (flags, words) in [
        ("--define X=sqrt(R-50)", &["X: sqrt(R-50) gives NaN at R = 49", "not a number"][..]),
        ("--define X=max(1,ln(0-R))", &["NaN"]),
        ("--define X=R/sigma", &["inf", "sigma = 0"]),
        ("--define GSS=1", &["--define", "GSS is taken"]),
        ("--define X=1 --define x=2", &["defined twice"]),
        ("--define R/2", &["NAME=FORMULA"]),
        ("--technique X=1 --technique X=2", &["the same name"]),
    ] {
        desk.refuses(&format!("{simulate} {flags}"), words);
    }
    desk.write("s.toml", "space = 'broad'\nscenarios = 40\n\ndefine = { X = 'R/' }");
    desk.refuses("sweep s.toml --out d", &["s.toml: line 4: define: X: at character 3"]);
    desk.refuses("sweep broad --scenarios 40 --out d --define X=0/0", &["not a number"]);
    assert!(!desk.path("d").exists());
}

#[test]
fn what_is_stored_holds_the_formula() {
    let desk = Desk::new();
    let sweep = SMALL_SWEEP.replace(
        "\"AF\"]",
        "\"THIRDS\", \"THIRDS,/8\"]\ndefine = { THIRDS = \"ceil(R / (3*P))\" }",
    );
    desk.write("small.toml", sweep);
    desk.run("pipeline small.toml --out out --epochs 3");
    std::fs::remove_file(desk.path("small.toml")).unwrap();
    assert_eq!(desk.json("dataset info out/dataset")["define"]["THIRDS"], "ceil(R / (3*P))");
    desk.run("dataset rerun out/dataset --scenario 7");
    let loop_ = "--tasks 900 --cost 1ms --workers 3 --technique THIRDS";
    let picked = desk.json(&format!("select --model out/model --verify {loop_}"));
    let simulated = desk.json(&format!("simulate --define THIRDS=ceil(R/(3*P)) {loop_}"));
    assert_eq!(picked["results"][0]["tau_simulated"], simulated["results"][0]["tau"]);
    assert!(
        String::from_utf8_lossy(&desk.read("out/selector.onnx"))
            .contains(r#"{"THIRDS":"ceil(R / (3*P))"}"#)
    );

    // A part that has lost its manifest says it too.
    let part =
        loopcast::dataset::Dataset::open(desk.path("out/dataset")).unwrap().files()[0].clone();
    let thirds: Technique = "THIRDS=ceil(R/(3*P))".parse().unwrap();
    assert!(loopcast::dataset::Dataset::open(part).unwrap().techniques().contains(&thirds));
    assert_eq!(
        Agent::restore(&Agent::new(&[thirds], 900, 3).unwrap().save()).unwrap().pick(),
        thirds
    );

    let adapted = desk.json(&format!("adapt --steps 2 --define THIRDS=ceil(R/(3*P)) {loop_}"));
    assert_eq!(
        adapted["fixed"][0]["total"],
        2.0 * simulated["results"][0]["t_par"].as_f64().unwrap()
    );
}
