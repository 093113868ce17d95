//! No model is scored on the loops that it has learnt from, whatever the text of their sweep.

use serde_json::Value;

use super::case;
use crate::support::Desk;

const SIZE: &str = "--scenarios 360";

/// Sweeps `first.toml` with some text replaced, into a folder of this name.
fn sweep_edited(desk: &Desk, name: &str, old: &str, new: &str) {
    let text = String::from_utf8(desk.read("first.toml")).unwrap();
    assert!(text.contains(old));
    desk.write("edited.toml", text.replace(old, new));
    desk.run(&format!("sweep edited.toml {SIZE} --out {name}"));
}

fn swept() -> Desk {
    let desk = case("edited-sweep");
    for name in ["first", "second"] {
        desk.run(&format!("sweep {name}.toml {SIZE} --out {name}"));
    }
    sweep_edited(&desk, "wider", "{0.1..30 log}us", "{0.1..60 log}us");
    desk
}

#[test]
fn cross_validation_keeps_a_loop_in_one_fold() {
    let desk = swept();
    let scores = |folders: &str| desk.json(&format!("evaluate {folders} --class tree"));
    assert_eq!(scores("first second"), scores("first"));
    // The two folders have the same 30 groups, of which a tenth is kept out.
    assert_eq!(desk.json("train first wider --out model --class tree")["kept_out"], 2 * 36);
    std::fs::remove_file(desk.path("wider/_manifest.json")).unwrap();
    assert_eq!(desk.json("train first wider --out other --class tree")["kept_out"], 2 * 36);
}

#[test]
fn a_model_knows_its_loops_in_an_edited_sweep() {
    let desk = swept();
    desk.run("train first --out model --class tree");
    sweep_edited(&desk, "noisier", "cv={0.1..2 log}", "cv={0.1..2.1 log}");
    sweep_edited(&desk, "unrelated", "gamma:", "lognormal:");
    desk.run(&format!("sweep first.toml {SIZE} --out fresh --seed 2"));
    let scored =
        |folder: &str| desk.json(&format!("evaluate {folder} --model model"))["scenarios"].clone();
    assert_eq!(["first", "second", "wider", "noisier"].map(scored), [36; 4].map(Value::from));
    assert_eq!(["unrelated", "fresh"].map(scored), [360; 2].map(Value::from));

    // The first release wrote the same file, without this entry.
    let mut stored: Value = serde_json::from_slice(&desk.read("model/model.json")).unwrap();
    stored["model"].as_object_mut().unwrap().remove("loops").unwrap();
    desk.write("model/model.json", stored.to_string());
    assert_eq!(["second", "wider", "fresh"].map(scored), [36, 36, 360].map(Value::from));
    desk.says("evaluate noisier --model model", &["does not record its training loops"]);
}
