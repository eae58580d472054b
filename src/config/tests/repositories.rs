//! Entries of `repositories` that are maps.

use serde_json::json;

use super::{load, refusal};

#[test]
fn a_map_sets_what_it_names_and_leaves_the_rest() {
    let config = load(
        "repositories: [a/plain, {name: a/own, testCommand: own, maxSessions: '2'}, {name: a/listed}]
routing: {graph: {testCommand: shared, testCommands: {a/listed: listed, A/Own: unused}}}",
    );
    let tests = config.repositories.iter().map(|repo| config.test_command(Some(repo)).unwrap());
    assert_eq!(Vec::from_iter(tests), ["shared", "own", "listed"]);
    assert_eq!(config.settings_of(&config.repositories[1]).unwrap().max_sessions, Some(2));
    assert_eq!(serde_json::to_value(&*config).unwrap()["repositories"][0], json!("a/plain"));
    let warned = Vec::from_iter(config.warnings.iter().map(|it| it.key.as_str()));
    assert_eq!(warned, ["repositories[1].testCommand"]);
}

#[test]
fn a_mistake_is_named_with_its_fix() {
    for (entries, key, says) in [
        ("[{setup: make}]", "[0].name", "add `name` to this entry"),
        ("[{name: app}]", "[0].name", "owner/repo"),
        ("[{a/b: {setup: make}}]", "[0].a/b", "write `- name: a/b`"),
        ("{a/b: {setup: make}}", "[0].a/b", "write `- name: a/b`"),
        ("[a/a, {name: a/b, maxSessions: 0}]", "[1].maxSessions", "a whole number from 1"),
        (
            "[{name: a/b, allowHosts: ['https://x.example/a']}]",
            "[0].allowHosts[0]",
            "\"x.example\"",
        ),
        ("[{name: a/b, setup: [one, two]}]", "[0].setup", "expected text"),
        ("[a/b, {name: A/B, setup: make}]", "[1]", "listed twice"),
    ] {
        let problems = refusal(format!("repositories: {entries}"));
        let found = problems.iter().find(|it| it.key == format!("repositories{key}"));
        assert!(found.is_some_and(|it| it.to_string().contains(says)), "{entries}: {problems:?}");
    }
    for (setting, says) in [
        ("allowedHosts: [x.example]", "did you mean `allowHosts`?"),
        ("max_sessions: 1", "did you mean `maxSessions`?"),
        ("setup: make", "never runs"),
        ("testCommand: npm\u{a0}test", "non-breaking space"),
    ] {
        let warnings = load(format!("repositories: [{{name: a/b, {setting}}}]")).warnings;
        assert!(warnings[0].to_string().contains(says), "{warnings:?}");
    }
}
