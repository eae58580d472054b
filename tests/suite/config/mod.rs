//! The config as the programs see it. How each value is read is tested beside the loader.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

fn check(world: &World, file: &Path) -> Output {
    run(world
        .command("the-loop")
        .args(["config", "check", "--format", "json", "--config"])
        .arg(file))
}

#[test]
fn both_samples_load_unchanged() {
    let w = World::new();
    for (name, expected) in [
        ("cli-config.minimal.yaml", vec![]),
        ("cli-config.full.yaml", vec!["routing.harnessPlugins"]),
    ] {
        let report = check(&w, &sample(name)).ok().json();
        let problems = report["problems"].as_array().unwrap().iter();
        let without_effect = problems.filter(|problem| problem["severity"] != "warning");
        assert_eq!(without_effect.map(|problem| &problem["key"]).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_config_is_found_in_order_and_gives_one_root_from_any_folder() {
    let w = World::new();
    let root = |folder: &Path, variable: &str, flag: &[&str]| {
        let mut command = w.command("the-loop");
        command
            .current_dir(folder)
            .env("THE_LOOP_CLI_CONFIG", variable)
            .args(flag)
            .args(["config", "show"]);
        run(&mut command).ok().json()["state"]["root"].clone()
    };
    let project = w.root.parent().unwrap();
    fs::write(w.dir.join("other.yaml"), "state: {root: state}").unwrap();
    assert_eq!(root(&w.dir, "", &[]), json!(w.home.join(".the-loop")));
    assert_eq!(root(project, "", &[]), json!(w.root));
    assert_eq!(root(project, "../other.yaml", &[]), json!(w.dir.join("state")));
    assert_eq!(root(&w.root, "missing.yaml", &["-c", "cli-config.yaml"]), json!(w.root));
    assert_eq!(root(&w.workdir, "../project/.the-loop/cli-config.yaml", &[]), json!(w.root));
}

#[test]
fn a_config_that_cannot_be_used_is_exit_2_for_every_reader() {
    let w = World::new();
    let path = w.config.display();
    for (text, says) in [
        (Some("polling:\n  enabled: [\n"), format!("{path}:3: ")),
        (
            Some("polling:\n  intervalSeconds: soon\n"),
            format!(
                "{path}:2: polling.intervalSeconds: `soon` is not valid here; use a whole number"
            ),
        ),
        (None, format!("{path}: the config file does not exist; check the path")),
    ] {
        text.map_or_else(|| fs::remove_file(&w.config), |text| fs::write(&w.config, text)).unwrap();
        for command in [&["config", "check"][..], &["config", "show"], &["events"]] {
            w.cli(command).exits(2).says(&says);
        }
    }
    check(&w, &w.dir).exits(2).says("not a regular file");
    assert!(w.cli(&["config", "schema"]).ok().json()["properties"]["polling"].is_object());
}

#[test]
fn check_names_typos_and_what_keeps_an_agent_from_starting() {
    let w = World::new();
    w.cli(&["config", "check", "--strict"]).ok().says("is valid");
    w.configure("routing: {authorizedUsers: null, authorisedUsers: [alice]}");
    fs::write(w.env_file(), "GH_TOKEN ghp_hunter2\n").unwrap();
    let output = w.cli(&["config", "check"]).ok();
    assert!(!output.stdout.contains("hunter2"));
    output
        .says("did you mean `authorizedUsers`?")
        .says("nobody is heard")
        .says(".env:1: line skipped")
        .says("no GitHub token");
    w.cli(&["config", "check", "--strict"]).exits(1);
}

/// One small document for each key of a JSON Schema, with the key's default where it has one.
fn documents(schema: &Value) -> Vec<Value> {
    let mut found: Vec<Value> = schema
        .get("default")
        .filter(|default| !default.to_string().contains('<'))
        .cloned()
        .into_iter()
        .collect();
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        let mut values = documents(inner);
        if values.is_empty() {
            values.push(Value::Null);
        }
        found.extend(values.into_iter().map(|value| json!({ name: value })));
    }
    found.extend(
        schema
            .get("items")
            .map(documents)
            .into_iter()
            .flatten()
            .filter(Value::is_object)
            .map(|entry| json!([entry])),
    );
    found
}

#[test]
fn every_key_of_the_python_release_is_read_or_named_as_unimplemented() {
    let w = World::new();
    let locate = "import importlib.metadata as m; print(*(f.locate() for f in m.files('the-loopy-one') if f.name == 'cli-config.schema.json'), sep='\\n')";
    let path = run(w.command(pip_bin("python")).args(["-c", locate])).ok().stdout;
    let schema = serde_json::from_slice(&fs::read(path.lines().next().unwrap()).unwrap()).unwrap();
    let documents = documents(&schema);
    assert!(documents.len() > 200);
    let mut faults = Vec::new();
    for document in documents {
        fs::write(&w.config, document.to_string()).unwrap();
        let report = check(&w, &w.config).json();
        // An entry with one key lacks the others that it needs.
        let is_fault = |problem: &&Value| {
            problem["severity"] == "unknown"
                || (problem["severity"] == "error" && problem["message"] != "is missing")
        };
        faults.extend(
            report["problems"].as_array().unwrap().iter().filter(is_fault).map(Value::to_string),
        );
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_token_under_a_name_in_the_wrong_letter_case_is_pointed_out() {
    let w = World::new();
    fs::write(w.env_file(), "gh_token=made-up\n").unwrap();
    w.cli(&["config", "check"]).says("gh_token is not GH_TOKEN");
}
