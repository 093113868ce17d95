//! Compiles `preload/` into the library that the command carries, and preloads into OpenMP programs.

use std::env::{var, var_os};
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=preload");
    println!("cargo::rerun-if-changed=src/openmp/layout.rs");
    let library = PathBuf::from(var_os("OUT_DIR").expect("Cargo sets it")).join("preload.so");
    let target = var("TARGET").expect("Cargo sets it");
    let is_supported =
        ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&&*target);
    if !is_supported || var_os("CARGO_FEATURE_CLI").is_none() {
        return std::fs::write(library, []).expect("Cargo's folder can be written");
    }
    let mut rustc = Command::new(var_os("RUSTC").expect("Cargo sets it"));
    rustc.args(["preload/lib.rs", "--edition=2024", "--crate-type=cdylib", "--target", &target]);
    rustc.args(["--crate-name=loopcast_preload", "-Copt-level=3", "-Cpanic=abort", "-Clto"]);
    rustc.args(["-Ccodegen-units=1", "-Cstrip=symbols", "-o"]).arg(library);
    // scripts/wheel links it for an older glibc than this machine's.
    println!("cargo::rerun-if-env-changed=LOOPCAST_PRELOAD_LINKER");
    rustc.args(
        var("LOOPCAST_PRELOAD_LINKER")
            .or(var("RUSTC_LINKER"))
            .map(|linker| format!("-Clinker={linker}")),
    );
    assert!(rustc.status().is_ok_and(|it| it.success()), "preload/ does not compile");
}
