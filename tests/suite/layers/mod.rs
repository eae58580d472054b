//! Holds `src/` to the shape that `docs/architecture.md` gives it.

mod checks;
mod examples;
mod imports;
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use imports::Import;
use source::{Files, Module, Path};

static MODULES: LazyLock<BTreeMap<Path, Module>> = LazyLock::new(|| source::modules(&files()));
static IMPORTS: LazyLock<Vec<Import>> = LazyLock::new(|| imports::imports(&MODULES));

/// Cargo runs tests in the package's folder.
fn files() -> Files {
    let mut files = Files::new();
    let mut paths = vec![PathBuf::from("src")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix("src").unwrap().display().to_string();
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn no_modules_import_each_other_at_any_depth() {
    assert_none(&checks::cycles(&IMPORTS));
}

#[test]
fn no_module_imports_from_a_layer_above_it() {
    let document = fs::read_to_string("docs/architecture.md").unwrap();
    let layers = checks::layers(&document);
    assert_none(&checks::directions(&MODULES, &IMPORTS, &layers));
}

#[test]
fn core_and_ports_name_no_outside_system() {
    assert_none(&checks::vendor_words(&MODULES));
}

#[test]
fn each_confined_crate_stays_at_home() {
    assert_none(&checks::confined_crates(&IMPORTS));
}
