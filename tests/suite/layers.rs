//! A module uses only those that stand above it in the table of `docs/architecture.md`.

use std::path::{Path, PathBuf};

use crate::support::repository;

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The name that follows each `prefix` in the text.
fn names_after<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let is_end = |c: char| !c.is_alphanumeric() && c != '_';
    text.split(prefix).skip(1).filter_map(move |rest| rest.split(is_end).next())
}

#[test]
fn imports_lead_one_way() {
    let page = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let layers: Vec<&str> = names_after(page.split("## ").next().unwrap(), "`src/").collect();
    let root = repository("src");
    for file in sources(&root).into_iter().filter(|file| !file.ends_with("tests.rs")) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let own = layers.iter().position(|it| *it == module).expect(module);
        for used in names_after(&std::fs::read_to_string(&file).unwrap(), "crate::") {
            assert!(!layers[own + 1..].contains(&used), "{} uses {used}", file.display());
        }
    }
}
