//! Jobs keep to the cards that they were given, and never take a software adapter for one.

use std::process::Output;

use crate::support::{Desk, SMALL_SWEEP};

const SIMULATE: &str = "simulate --tasks 9 --cost 1ms --workers 2 --technique SS";

/// The files of these Mesa drivers, or `None` where one is missing, which in CI is a failure.
fn drivers(names: &[&str]) -> Option<String> {
    let file = |name| format!("/usr/share/vulkan/icd.d/{name}_icd.{}.json", std::env::consts::ARCH);
    let files: Vec<String> = names.iter().map(file).collect();
    let are_there = files.iter().all(|it| std::path::Path::new(it).exists());
    assert!(are_there || std::env::var_os("CI").is_none(), "one of {files:?} is missing");
    are_there.then(|| files.join(":"))
}

/// RADV shows a card that is not there when it is told a family.
fn run(drivers: &str, settings: &str, arguments: &str) -> Output {
    let desk = Desk::new();
    let mut command = desk.command(arguments);
    command.env_clear().env("RADV_FORCE_FAMILY", "navi21");
    command.env("VK_ICD_FILENAMES", drivers).env("VK_DRIVER_FILES", drivers);
    command.envs(settings.split(' ').filter_map(|it| it.split_once('='))).output().unwrap()
}

#[track_caller]
fn assert_fails(output: &Output, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(words), "{message}");
}

#[test]
fn a_card_is_used_only_if_it_has_been_allotted() {
    let Some(drivers) = drivers(&["radeon", "lvp"]) else { return };
    let lists_card = |settings| {
        String::from_utf8_lossy(&run(&drivers, settings, "devices").stdout).contains("RADV")
    };
    assert!(lists_card("") && lists_card("SLURM_JOB_ID=5 ROCR_VISIBLE_DEVICES=0"));
    for (settings, reason) in
        [("SLURM_JOB_ID=5", "--gres"), ("CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES")]
    {
        assert!(!lists_card(settings), "{settings}");
        assert_fails(&run(&drivers, settings, &format!("{SIMULATE} --backend gpu")), reason);
        assert!(run(&drivers, settings, SIMULATE).status.success());
    }
    let unknown =
        run(&drivers, "ROCR_VISIBLE_DEVICES=GPU-17", &format!("{SIMULATE} --backend gpu"));
    assert_fails(&unknown, "cannot tell which cards");
}

#[test]
fn a_job_with_a_gpu_refuses_a_software_adapter() {
    let Some(drivers) = drivers(&["lvp"]) else { return };
    for flags in ["--backend gpu", "--device 0"] {
        let output =
            run(&drivers, "SLURM_JOB_ID=5 CUDA_VISIBLE_DEVICES=1", &format!("{SIMULATE} {flags}"));
        assert_fails(&output, "software adapter");
    }
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    desk.write("script", desk.run("sweep small.toml --out data --slurm --backend gpu").0);
    let mut shell = std::process::Command::new("sh");
    shell.arg(desk.path("script")).env("SLURM_ARRAY_TASK_ID", "0");
    shell.env("VK_ICD_FILENAMES", &drivers).env("VK_DRIVER_FILES", &drivers);
    assert_fails(&shell.output().unwrap(), "software adapter");
    assert!(!desk.path("data").exists());
}

#[test]
fn a_script_asks_for_the_cards_that_it_uses() {
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    let script = |flags| desk.run(&format!("sweep small.toml --out data --slurm {flags}")).0;
    let plain = script("");
    assert!(plain.contains("--backend=cpu") && !plain.contains("--gres"), "{plain}");
    for (flags, cards, devices) in
        [("--backend gpu", 1, 0), ("--device 3", 1, 1), ("--device 2 --device 5", 2, 2)]
    {
        let script = script(flags);
        assert!(script.contains(&format!("#SBATCH --gres=gpu:{cards}\n")), "{script}");
        assert_eq!(script.matches("--device=").count(), devices, "{script}");
        assert!((0..devices).all(|it| script.contains(&format!("--device={it}"))), "{script}");
    }
    desk.refuses("sweep small.toml --out data --slurm --backend cpu --device 0", &["--device"]);
}
