//! Imports run one way, down the table in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// Crates that belong to some modules alone.
const CONFINED: [(&str, &[&str]); 6] = [
    ("rusqlite", &["store"]),
    ("serde_yaml", &["config"]),
    ("sd_notify", &["sys"]),
    ("libsystemd", &["sys"]),
    ("clap", &["surfaces"]),
    ("axum", &["surfaces"]),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The modules of each layer, from the top, as the document's table lists them.
fn layers() -> Vec<Vec<String>> {
    let document = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = document.lines().skip_while(|line| !line.starts_with("| Layer")).skip(2);
    let rows = table.take_while(|line| line.starts_with('|'));
    rows.map(|row| {
        row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2).map(str::to_owned).collect()
    })
    .collect()
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|end| end == "rs").then_some(path)),
    }
}

/// The modules named after `crate::`, alone or in a list.
fn imports(code: &str) -> Vec<String> {
    let path = Regex::new(r"\bcrate::(\w+|\{[^;]*;)").unwrap();
    let deeper = Regex::new(r"::(\{[^}]*\}|\w+)").unwrap();
    let mut found = Vec::new();
    for named in path.captures_iter(code) {
        let heads = deeper.replace_all(&named[1], "");
        let words = heads.split(|c: char| !c.is_alphanumeric() && c != '_');
        found.extend(words.filter(|word| !word.is_empty()).map(str::to_owned));
    }
    found
}

#[test]
fn the_reader_of_imports_sees_every_form() {
    let code = "use crate::{api, store::{db, file}}; use crate::app::App; crate::cli::main()";
    assert_eq!(imports(code), ["api", "store", "app", "cli"]);
}

#[test]
fn no_module_imports_from_a_layer_above_it() {
    let layers = layers();
    let layer_of =
        |module: &str| layers.iter().position(|layer| layer.iter().any(|name| name == module));
    let mut faults = Vec::new();
    for file in sources(root().join("src")) {
        let name = file.strip_prefix(root().join("src")).unwrap();
        let module = name.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if module == "lib" {
            continue;
        }
        let own = layer_of(module)
            .unwrap_or_else(|| panic!("docs/architecture.md gives {module} no layer"));
        let code = fs::read_to_string(&file).unwrap();
        for import in imports(&code) {
            let reaches_tmux = own == 0 && import == "tmux";
            if reaches_tmux || layer_of(&import).is_some_and(|theirs| theirs < own) {
                faults.push(format!("{} imports {import}", name.display()));
            }
        }
        let confined = CONFINED.iter().filter(|(_, homes)| !homes.contains(&module));
        for (library, _) in confined.filter(|(library, _)| code.contains(&format!("{library}::"))) {
            faults.push(format!("{} uses {library}", name.display()));
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}
