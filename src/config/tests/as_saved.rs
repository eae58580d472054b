//! A file saved in another way gives the clean file's settings.

use super::{FULL_SAMPLE, load};
use crate::config::{ReadMode, ScopeMode, SessionPerPr};
use crate::model::System;

#[track_caller]
fn assert_same(clean: &str, variant: impl AsRef<[u8]>) {
    let effective = |config: crate::config::Config| {
        (serde_json::to_value(&*config).unwrap(), config.warnings.len())
    };
    assert_eq!(effective(load(clean)), effective(load(variant)));
}

#[test]
fn line_ends_and_encodings_do_not_matter() {
    let clean = FULL_SAMPLE.replace("Alice", "Zoë Ñandú");
    let marked = format!("\u{feff}{clean}");
    assert_same(&clean, &marked);
    assert_same(&clean, marked.replace('\n', "\r\n"));
    assert_same(&clean, clean.replace('\n', "\r"));
    assert_same(&clean, clean.replace('\n', "  \n\n"));
    assert_same(&clean, format!("---\n{clean}...\n"));
    assert_same(&clean, marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_same(&clean, marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn values_read_as_their_author_meant() {
    for (clean, variant) in [
        ("polling: {enabled: true}", "polling: {enabled: yes}"),
        ("polling: {enabled: true}", "polling: {enabled: ON}"),
        ("polling: {enabled: true}", "polling: {enabled: 'true'}"),
        ("service: {enabled: false}", "service: {enabled: No}"),
        ("polling: {intervalSeconds: 1200}", "polling: {intervalSeconds: '1200'}"),
        ("polling: {intervalSeconds: 1200}", "polling: {intervalSeconds: 1_200}"),
        ("polling: {intervalSeconds: 1200}", "polling: {intervalSeconds: 1200.0}"),
        ("repositories: [octo/app]", "repositories: octo/app"),
        ("repositories: [octo/app]", "repositories:\n- ' octo/app '"),
        ("polling: {sources: [{provider: github}]}", "polling: {sources: {provider: GitHub}}"),
        ("routing: {authorizedUsers: [{github: alice}]}", "routing: {authorizedUsers: '@alice'}"),
        ("routing: {authorizedUsers: ['1e3', 'True']}", "routing: {authorizedUsers: [1e3, True]}"),
        ("routing: {autoExecuteLabels: ['1.10']}", "routing: {autoExecuteLabels: 1.10}"),
        ("routing: {reactions: {started: '+1'}}", "routing: {reactions: {started: +1}}"),
        ("models: [{name: opus}]", "models: opus"),
        ("", "routing:\nrepositories:\nenv: {file: ''}\nstate: {root: ''}"),
        ("", "# nothing but a comment\n"),
    ] {
        assert_same(clean, variant);
    }
}

#[test]
fn a_word_that_looks_like_a_boolean_stays_a_word() {
    assert_eq!(
        load("channels: {slack: {read: {mode: off}}}").channels.slack.read.mode,
        ReadMode::Off
    );
    assert_eq!(
        load("routing: {tmux: {sessionPerPr: false}}").routing.sessions.session_per_pr,
        SessionPerPr::Never
    );
}

#[test]
fn merge_keys_yield_to_own_keys_and_to_earlier_sources() {
    assert_same(
        "service: {host: localhost, port: 3, enabled: false}",
        "x-a: &a {host: localhost, port: 1}\nx-b: &b {<<: {enabled: no}, host: '::1'}\nservice: {<<: [*a, *b], port: 3}",
    );
}

#[test]
fn people_and_repositories_match_in_any_letter_case() {
    let config = load(FULL_SAMPLE);
    assert!(
        config.authorizes(&System::GitHub.person("ALICE"))
            && config.authorizes(&System::GitHub.person("bob"))
    );
    assert!(
        !config.authorizes(&System::GitHub.person(""))
            && !config.authorizes(&System::GitHub.person("alic"))
            && !config.authorizes(&System::GitHub.person("U012ABCDEF"))
    );
    assert_eq!(
        config.user(&System::Slack.person("U012ABCDEF")).unwrap().name.as_deref(),
        Some("Alice")
    );
    assert!(config.declares(&"Octo/APP".parse().unwrap()));
    assert!(!config.declares(&"ghe.example/octo/app".parse().unwrap()));
    assert!(!load("").authorizes(&System::GitHub.person("alice")));
}

#[test]
fn an_enterprise_address_gives_the_default_host_and_serves_no_other() {
    let config = load(
        "repositories: [a/b]\nintegrations: {github: {api: {baseUrl: 'https://ghe.example/api/v3/'}}}",
    );
    assert_eq!(config.repositories[0].to_string(), "ghe.example/a/b");
    assert_eq!(config.api_base("ghe.example"), "https://ghe.example/api/v3");
    assert_eq!(config.api_base("github.com"), "https://api.github.com");
    assert_eq!(config.api_base("acme.ghe.com"), "https://api.acme.ghe.com");
}

#[test]
fn older_keys_fill_in_for_newer_ones() {
    let attempts = |text| load(text).routing.delivery.max_attempts;
    assert_eq!(attempts("polling: {maxRetries: 2}"), 2);
    assert_eq!(attempts("polling: {maxRetries: 2}\nrouting: {delivery: {maxAttempts: 5}}"), 5);
    let config = load("routing: {defaultHarness: Codex, harnessArgs: {codex: [--search]}}");
    assert_eq!(config.default_harness().name, "codex");
    assert_eq!(config.default_harness().args, ["--search"]);
}

#[test]
fn an_addressed_instance_without_a_name_is_locked() {
    let config = load("instance: {scope: {mode: addressed}}");
    assert_eq!(config.instance.scope.mode, ScopeMode::Locked);
    assert_eq!(config.warnings[0].fix, "set instance.name");
}
