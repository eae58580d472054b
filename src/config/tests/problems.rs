//! What is wrong is named with its line, its key and the fix.

use proptest::prelude::*;

use super::{FULL_SAMPLE, load, refusal, source};
use crate::config::{Config, Severity, text, yaml};
use crate::model::seeded;

#[test]
fn each_error_has_its_line_key_and_fix() {
    for (text, line, key, says) in [
        ("routing:\n  sandbox: {enabled: no, raed: []}", 2, "routing.sandbox.raed", "the keys in"),
        ("routing:\n  sandbox:\n    enabled:", 3, "routing.sandbox.enabled", "true or false"),
        ("routing:\n  sandobx: {enabled: true}", 2, "routing.sandobx", "under `routing:`"),
        ("sandbox: {enabled: true}", 1, "sandbox", "under `routing:`"),
        ("polling:\n  enabled: maybe", 2, "polling.enabled", "use true or false"),
        (
            "polling:\n\n  intervalSeconds: 1m",
            3,
            "polling.intervalSeconds",
            "a whole number from 1",
        ),
        ("polling: {intervalSeconds: 0}", 1, "polling.intervalSeconds", "from 1 to"),
        ("polling: {intervalSeconds: 1e30}", 1, "polling.intervalSeconds", "to 31536000"),
        ("service:\n  port: 70000", 2, "service.port", "to 65535"),
        ("service:\n  host: 127.0.0.1:80", 2, "service.host", "the port in `port`"),
        ("a: 1\npolling: true", 2, "polling", "`enabled: …`"),
        (
            "routing:\n  spawnOnUnmatched: label",
            2,
            "routing.spawnOnUnmatched",
            "never, labeled, always",
        ),
        (
            "routing:\n  autoExecuteLabels:\n  - the-loop: go",
            3,
            "routing.autoExecuteLabels[0]",
            "put quotes",
        ),
        ("routing:\n  autoExecuteLabels: []", 2, "routing.autoExecuteLabels", "add an entry"),
        ("routing:\n  autoExecuteLabels: ['']", 2, "routing.autoExecuteLabels[0]", "is empty"),
        (
            "routing:\n  authorizedUsers: alice, bob",
            2,
            "routing.authorizedUsers",
            "one entry or several",
        ),
        (
            "harnesses:\n- name: claude\n  args: --model opus",
            3,
            "harnesses[0].args",
            "one entry or several",
        ),
        ("routing:\n  authorizedUsers: alice bob", 2, "routing.authorizedUsers[0]", "[alice, bob]"),
        ("repositories:\n- a/b\n\n- nonsense", 4, "repositories[1]", "owner/repo"),
        ("harnesses:\n- name: claude\n- args: [x]", 3, "harnesses[1].name", "is missing"),
        ("x-s: &s {port: x}\nservice:\n  <<: *s", 2, "service.port", "whole number"),
        ("version: 0.9.0", 1, "version", "older than 0.12.0"),
        ("version: 0.9.0", 1, "version", "`the-loop migrate-config` before you uninstall"),
        ("state:\n  root: $HOME/x", 2, "state.root", "write `~`"),
        ("state:\n  root: $XDG_STATE_HOME/x", 2, "state.root", "not expanded"),
        ("routing:\n  workspace: {root: no}", 2, "routing.workspace.root", "not a switch"),
        ("routing:\n  authorizedUsers:\n    -alice", 2, "routing.authorizedUsers", "a space after"),
        ("polling: {}\nservice: {}\npolling: {}", 3, "", "`polling` is set twice"),
        ("polling:\n\tenabled: true", 2, "", "not tabs"),
        ("polling:\n  enabled: true\n mode: once", 3, "", "check the indentation"),
        ("polling:\n\u{a0}\u{a0}enabled: true", 2, "\\u{a0}\\u{a0}enabled", "plain spaces"),
        ("routing:\n  autoExecuteLabels: [“go”]", 2, "routing.autoExecuteLabels[0]", "straight"),
        ("env:\n  file: !ENV X", 2, "", "YAML tag"),
        ("version:\u{a0}1\nstate:", 2, "", "non-breaking spaces"),
        ("```yaml\nstate:\n```", 1, "", "Markdown fence"),
    ] {
        let found =
            refusal(text).into_iter().find(|problem| problem.severity == Severity::Error).unwrap();
        assert_eq!((found.line, found.key.as_str()), (Some(line), key), "{found}");
        let shown = found.to_string();
        assert!(
            shown.starts_with(&format!("/nowhere/.the-loop/cli-config.yaml:{line}: ")),
            "{shown}"
        );
        assert!(shown.contains(says), "{shown}");
    }
}

#[test]
fn all_errors_are_reported_at_once_and_each_only_once() {
    let found = refusal("service: {port: x}\nrepositories: [nonsense]\ngraphs: [{path: a}]");
    let keys: Vec<_> = found.iter().map(|problem| problem.key.as_str()).collect();
    assert_eq!(keys, ["service.port", "repositories[0]", "graphs[0].name"]);
}

#[test]
fn an_unknown_key_warns_and_suggests() {
    for (text, suggestion) in [
        ("polling:\n  intervalSecs: 5", "`intervalSeconds`"),
        ("polling:\n  interval_seconds: 5", "`intervalSeconds`"),
        ("\nPolling: {}", "`polling`"),
        ("\nauthorizedUsers: [alice]", "`routing.authorizedUsers`"),
        ("routing:\n  authorizedUsers: {gihtub: a, slack: U1}", "`github`"),
        ("\nzzz: 1", "remove it"),
    ] {
        let [warning] = &load(text).warnings[..] else { panic!("one warning for {text}") };
        assert_eq!((warning.severity, warning.line), (Severity::Unknown, Some(2)), "{warning}");
        assert!(warning.fix.contains(suggestion), "{warning}");
    }
}

#[test]
fn what_may_not_be_read_as_meant_is_warned_of() {
    for (text, says) in [
        ("harnesses: [{name: claude, args: [--permission-mode plan]}]", "one argument"),
        ("env: {file: false}", "not set"),
        ("routing: {harnessArgs: {cluade: [-x]}}", "no harness `cluade`"),
    ] {
        let [warning] = &load(text).warnings[..] else { panic!("one warning for {text}") };
        assert!(warning.message.contains(says), "{warning}");
    }
    let config = load("routing: {harnessArgs: {Claude: ['--allow=Bash(git add)', two words]}}");
    assert!(config.warnings.is_empty());
    assert_eq!(config.default_harness().args.len(), 2);
}

#[test]
fn a_key_of_the_python_release_is_named_as_such() {
    let config = load("gateway: {url: x}\nrouting: {webTerminal: {enabled: true}}");
    let keys: Vec<_> = config.warnings.iter().map(|warning| warning.key.as_str()).collect();
    assert_eq!(keys, ["gateway", "routing.webTerminal"]);
    assert!(config.warnings.iter().all(|warning| warning.severity == Severity::Unimplemented));
}

#[test]
fn a_secret_in_the_wrong_place_is_not_repeated() {
    for text in [
        "integrations: {github: {api: {tokenEnv: ghp_hunter2}}}",
        "channels: {slack: {botTokenEnv: xoxb-hunter2}}",
        "repositories: ['https://me:hunter2@github.com/a/b']",
        "integrations: {linear: {tokenEnv: lin_api_hunter2hunter2hunter2hunter2hunter2hunter2}}",
        "GH_TOKEN=hunter2",
    ] {
        assert!(!format!("{:?}", refusal(text)).contains("hunter2"), "{text}");
    }
    let token = "c0ffee12".repeat(5);
    let found = refusal(format!("integrations: {{gitea: {{tokenEnv: {token}}}}}"));
    assert!(!format!("{found:?}").contains(&token));
}

#[test]
fn input_past_the_limits_is_refused_with_the_limit() {
    let nested = |depth| format!("x-a: {}{}", "[".repeat(depth), "]".repeat(depth));
    let aliased = |value: String| format!("x-a: &a {value}\nx-b: [{}]", "*a,".repeat(2000));
    let doubling: String =
        (0..40).map(|n| format!("x-{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1)).collect();
    load(nested(yaml::MAX_DEPTH - 1));
    load("#".repeat(text::MAX_BYTES));
    for (text, says) in [
        ("#".repeat(text::MAX_BYTES + 1), "larger than 256 KiB"),
        (nested(yaml::MAX_DEPTH), "more than 32 levels"),
        (nested(100_000), "more than 32 levels"),
        (format!("x-a: {}", "[']',".repeat(50_000)), "more than 32 levels"),
        ("- ".repeat(100_000), "more than 32 levels"),
        ("x-a: &a [*a]".into(), "more than 32 levels"),
        (aliased(format!("[{}]", "1,".repeat(2000))), "aliases"),
        (aliased("x".repeat(100_000)), "aliases"),
        (aliased(format!("0.{}", "1".repeat(100_000))), "aliases"),
        (format!("x-0: &a0 x\n{doubling}"), "aliases"),
    ] {
        let shown = refusal(&text)[0].to_string();
        assert!(shown.contains(says), "{shown}");
    }
}

#[test]
fn another_encoding_is_refused_at_its_line() {
    let found = &refusal(b"version: '0.12.0'\n# Zo\xeb\n")[0];
    assert_eq!((found.line, found.fix.as_str()), (Some(2), "save it as UTF-8"));
}

#[test]
fn what_is_not_text_is_refused_with_the_cause() {
    for (bytes, line, message) in [
        (&b"a: 1\rb: \xeb\r"[..], 2, "the file is not UTF-8 text"),
        (b"a\0:\0 \x001\0", 1, "the file is not UTF-8 text: it holds a NUL byte"),
        (b"\xff\xfea\0\n\0b", 2, "the file is not UTF-16LE text"),
    ] {
        let found = &refusal(bytes)[0];
        assert_eq!((found.line, found.message.as_str()), (Some(line), message));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_sample_loads_or_names_an_error(at in 0..FULL_SAMPLE.len(), cut in 0..30usize, junk in "[\\[\\]{}:&*!|>'\"#\t\n é~<-]{0,4}") {
        let text = format!("{}{junk}{}", &FULL_SAMPLE[..at], FULL_SAMPLE.get(at + cut..).unwrap_or_default());
        match Config::from_bytes(&source(), Some(text.as_bytes())) {
            Ok(config) => prop_assert!(config.layout.root().is_absolute() && config.default_harness().default),
            Err(rejected) => prop_assert!(rejected.to_string().starts_with("/nowhere/")),
        }
    }
}

#[test]
fn a_label_under_its_former_key_is_never_swapped_for_the_default() {
    for (keys, label, says) in [
        ("autoExecuteLabel: 'mine, really'", "mine, really", "is read as that"),
        ("autoExecuteLabel: mine, autoExecuteLabels: [new]", "new", "is ignored"),
        ("autoExecuteLabel: ''", "the-loop: auto-execute", "names no label"),
    ] {
        let config = load(format!("version: 0.12.0\nrouting: {{{keys}}}"));
        assert_eq!(config.routing.auto_execute_labels, [label]);
        let [warning] = &config.warnings[..] else { panic!("one warning for {keys}") };
        assert!(warning.message.contains(says) && warning.fix.contains("migrate-config"));
    }
    let config = load("polling: {sources: [{provider: github, labels: [], label: mine}]}");
    assert_eq!(config.polling.sources[0].labels, ["mine"]);
    assert_eq!(config.warnings[0].key, "polling.sources[0].label");
}
