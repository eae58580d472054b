//! Small made-up trees, which show that each check can fail, and when it must not.

use std::collections::BTreeMap;

use super::checks;
use super::imports::imports;
use super::source::{self, Module, Path};

const TABLE: &str = "\
| Layer | Folders |
|---|---|
| Programs | `bin`, `wiring.rs` |
| Surfaces | `surfaces` |
| Adapters | `adapters` |
| Core | `core` |
| Machine | `store`, `sys` |
";

fn tree(files: &[(&str, &str)]) -> BTreeMap<Path, Module> {
    source::modules(
        &files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect(),
    )
}

/// The first line of each cycle in a crate of one file.
fn cycles(code: &str) -> Vec<String> {
    let faults = checks::cycles(&imports(&tree(&[("lib.rs", code)])));
    faults.iter().map(|fault| fault.lines().next().unwrap().to_owned()).collect()
}

/// The cycles when `b` uses `a`, and `a` holds this code.
fn cycles_with(code: &str) -> Vec<String> {
    cycles(&format!(
        "mod a {{ pub struct A; {code} }}
         mod b {{ use crate::a::A; pub struct B; pub fn run() {{}} made! {{ pub enum Made {{}} }} }}
         pub use b::{{run, B as Renamed}};
         pub use b::*;"
    ))
}

fn directions(code: &str) -> Vec<String> {
    let modules = tree(&[("lib.rs", code)]);
    checks::directions(&modules, &imports(&modules), &checks::layers(TABLE))
}

#[test]
fn a_cycle_is_shown_with_one_import_for_each_edge() {
    let modules = tree(&[
        ("lib.rs", "mod x;"),
        ("x/mod.rs", "mod a; mod b; mod c;"),
        ("x/a.rs", "use super::b::B; pub struct A;"),
        ("x/b/mod.rs", "mod deep; pub struct B;"),
        ("x/b/deep.rs", "use crate::x::c::C;"),
        ("x/c.rs", "pub struct C(super::a::A);"),
    ]);
    let expected = "cycle in src/x: a -> b -> c -> a
    x/a.rs uses super::b::B
    x/b/deep.rs uses crate::x::c::C
    x/c.rs uses super::a::A";
    assert_eq!(checks::cycles(&imports(&modules)), [expected]);
}

#[test]
fn every_form_of_import_is_seen() {
    for code in [
        "use crate::b::B;",
        "use super::b;",
        "use self::super::b::B;",
        "use crate::{a, b::{self as other}};",
        "use crate::b::*;",
        "pub use crate::b::B;",
        "use crate::Renamed;",
        "use crate::Made;",
        "use super::*; fn f(_: Renamed) {}",
        "use super::*; fn f() { let run = run(); }",
        "use super::*; fn f() { { let run = 1; } run() }",
        "use crate as root; fn f() { root::run() }",
        "fn f() { use crate::b::run; }",
        "fn f() { crate::b::B::new(); }",
        "fn f() -> Vec<crate::b::B> {}",
        "fn f() { println!(\"{}\", [crate::b::run()]); }",
        "fn f() { json!({ key: super::run::<u8>() }); }",
        "macro_rules! m { () => { $crate::b::run() } }",
        "struct S(#[serde(with = \"crate::b::run\")] u8);",
        "#[cfg(not(test))] use crate::b::B;",
    ] {
        assert_eq!(cycles_with(code), ["cycle in src/: a -> b -> a"], "{code}");
    }
}

#[test]
fn what_imports_nothing_makes_no_cycle() {
    for code in [
        "#[cfg(test)] use crate::b::B;",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[cfg(test)] mod in_a_file;",
        "impl A { #[cfg(test)] fn f(_: crate::b::B) {} }",
        "/** [crate::b::B] */ fn f() { \"crate::b::B\"; }",
        "use super::*; fn f(run: u8, b: u8) { print!(\"{}\", run + b); run }",
        "use super::*; fn f() { print!(\"{}\", A.run()) }",
        "use super::*; fn run() {} fn f() { run() }",
    ] {
        assert_eq!(cycles_with(code), [""; 0], "{code}");
    }
}

#[test]
fn a_folders_own_code_counts_but_its_re_exports_do_not() {
    let folder = |own: &str| {
        cycles(&format!(
            "mod x {{ mod run {{ pub fn run(_: super::Shared) {{}} }}
                      pub use run::run; pub struct Shared; {own} }}"
        ))
    };
    assert_eq!(folder(""), [""; 0]);
    assert_eq!(folder("fn f() { run(Shared) }"), ["cycle in src/x: run -> self -> run"]);

    let by_macro = "macro_rules! m { () => {} } mod a { m!(); pub struct A; } struct S(a::A);";
    assert_eq!(cycles(by_macro), ["cycle in src/: a -> self -> a"]);
}

#[test]
fn imports_run_down_the_table() {
    let down = "mod wiring { use crate::core::C; } mod core { pub struct C(crate::sys::S); }
                mod sys { pub struct S; use crate::store; } mod store {} use wiring::*;";
    assert_eq!(directions(down), [""; 0]);

    let up = "mod core { use crate::adapters::A; } mod adapters { pub struct A; }";
    assert_eq!(directions(up), ["lib.rs uses crate::adapters::A, from a higher layer"]);

    let to_root = "fn top() {} mod surfaces { use crate::top; }";
    assert_eq!(directions(to_root), ["lib.rs uses crate::top, from a higher layer"]);

    let by_way_of = "mod core { use crate::surfaces::S; } mod sys { pub struct S; }
                     mod surfaces { pub use crate::sys::S; }";
    assert_eq!(directions(by_way_of), ["lib.rs uses crate::surfaces::S, from a higher layer"]);

    assert_eq!(directions("mod stray {}"), ["the table gives stray no layer"]);
}

#[test]
fn no_adapter_imports_another() {
    let code = "mod adapters { mod a { mod inner { use super::A; } pub struct A; }
                               mod b { use super::a::A; } }";
    assert_eq!(directions(code), ["lib.rs uses super::a::A, from another adapter"]);
}

#[test]
fn of_the_surfaces_only_the_hook_commands_use_tmux() {
    let used_in = |module: &str| {
        directions(&format!(
            "mod adapters {{ mod tmux {{ pub struct T; }} pub use tmux::T; }}
             mod surfaces {{ mod cli {{ mod {module} {{ use crate::adapters::T; }} }} }}"
        ))
    };
    assert_eq!(used_in("hook"), [""; 0]);
    assert_eq!(used_in("status"), ["lib.rs uses crate::adapters::T, from the tmux adapter"]);
}

#[test]
fn a_vendors_name_is_found_as_a_whole_word_in_any_case() {
    let faults = |folder: &str, code: &str| {
        checks::vendor_words(&tree(&[("lib.rs", &format!("mod {folder} {{ {code} }}"))])).len()
    };
    for name in ["GitHub", "GithubError", "from_slack", "TMUX_SOCKET", "APIPane", "panes", "pane2"]
    {
        assert_eq!(faults("core", &format!("struct {name};")), 1, "{name}");
        assert_eq!(faults("ports", &format!("fn f() {{ print!(\"\", x.{name}) }}")), 1, "{name}");
        assert_eq!(faults("adapters", &format!("struct {name};")), 0, "{name}");
    }
    assert_eq!(faults("core", "mod slack {}"), 1);
    assert_eq!(faults("core", "struct Panel { slacken: u8, propane: u8, PANEL: u8 }"), 0);
    assert_eq!(faults("core", "/** GitHub */ struct S { #[serde(rename = \"tmux\")] a: u8 }"), 0);
}

#[test]
fn a_confined_crate_is_found_outside_its_home() {
    let faults = |code| checks::confined_crates(&imports(&tree(&[("lib.rs", code)])));
    assert_eq!(faults("mod sys { mod systemd { fn f() { sd_notify::notify() } } }"), [""; 0]);
    assert_eq!(
        faults("mod sys { mod git { fn f() { sd_notify::notify() } } }"),
        ["lib.rs uses sd_notify, outside sys/systemd"]
    );
    assert_eq!(
        faults("mod store { pub use rusqlite::Row; } mod core { use crate::store::Row; }"),
        ["lib.rs uses rusqlite, outside store"]
    );
    assert_eq!(
        faults("mod surfaces { mod api { #[derive(clap::Args)] struct S; } }"),
        ["lib.rs uses clap, outside surfaces/cli and surfaces/daemon"]
    );

    let program = tree(&[("lib.rs", ""), ("bin/tool.rs", "use axum::Router;")]);
    let faults = checks::confined_crates(&imports(&program));
    assert_eq!(faults, ["bin/tool.rs uses axum, outside surfaces"]);
}
