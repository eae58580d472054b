use proptest::prelude::*;
use serde_json::{Value, json};

use super::{FULL_SAMPLE, load, source};
use crate::config::edit::{self, Patched};
use crate::model::{ErrorKind, Result, seeded};

fn patched(text: &str, patch: Value) -> Result<Patched> {
    edit::apply(&source(), text.as_bytes(), &patch)
}

const COMMENTED: &str = "\
# My laptop.
repositories:
  - octo/app   # the main one
  - octo/old
  # ours too
  - octo/lib
polling:
  enabled: yes  # for now
  intervalSeconds: 60  # slow
# The end.
";

#[test]
fn only_the_patched_values_change() {
    let patch = json!({"polling": {"intervalSeconds": 5}, "repositories": ["octo/app", "octo/lib", "octo/new"]});
    let result = patched(COMMENTED, patch).unwrap();
    let expected = COMMENTED
        .replace("60", "5")
        .replace("  - octo/old\n", "")
        .replace("lib\n", "lib\n  - octo/new\n");
    assert_eq!(result.text, expected);
    assert_eq!(result.changed, ["polling.intervalSeconds", "repositories"]);
}

#[test]
fn new_blocks_are_added_and_null_removes() {
    let member = json!({"name": "ci", "url": "http://127.0.0.1:4115"});
    let patch =
        json!({"instance": {"manager": {"instances": [member]}}, "polling": {"enabled": null}});
    for text in [
        COMMENTED,
        FULL_SAMPLE,
        "",
        "# Only this.",
        "{polling: {enabled: true}}",
        "instance:\n",
        &COMMENTED.replace('\n', "\r\n"),
    ] {
        let result = patched(text, patch.clone()).unwrap_or_else(|error| panic!("{text}: {error}"));
        let config = load(&result.text);
        assert_eq!(config.instance.manager.instances[0].name, "ci");
        assert!(!config.polling.enabled);
        let own_line_comments =
            text.split_inclusive('\n').filter(|line| line.trim_start().starts_with('#'));
        own_line_comments
            .for_each(|comment| assert!(result.text.contains(comment), "{}", result.text));
    }
}

#[test]
fn a_patch_that_changes_nothing_says_so() {
    let text = "alerts: {url: 'https://example.com/secret'}\n";
    let mut shown = edit::document(&source(), text.as_bytes()).unwrap();
    edit::hide_secrets(&mut shown);
    assert!(!shown.to_string().contains("secret"));
    for patch in [shown, json!({}), json!({"polling": {"enabled": null}})] {
        assert!(patched(text, patch).unwrap().changed.is_empty());
    }
}

#[test]
fn a_bad_patch_is_refused_with_the_key() {
    for (patch, says) in [
        (json!({"service": {"port": "x"}}), "service.port"),
        (json!({"polling": {"intervalSecs": 1}}), "did you mean `intervalSeconds`"),
        (json!({"gateway": {"url": "http://x"}}), "not implemented"),
        (json!([1]), "must be a map"),
    ] {
        let error = patched(COMMENTED, patch).err().unwrap();
        assert_eq!(error.kind, ErrorKind::Invalid);
        assert!(error.message.contains(says), "{error}");
    }
    patched("zzz: 1\nservice: {port: x}", json!({"service": {"port": 1}}))
        .expect("an old typo is no reason to refuse a repair");
}

#[test]
fn a_change_does_not_spread_through_an_anchor() {
    let text = "service: &on\n  enabled: true\npolling: *on\n";
    let error = patched(text, json!({"service": {"enabled": false}})).err().unwrap();
    assert!(error.message.contains("anchor"), "{error}");
    let config = load(patched(text, json!({"polling": {"enabled": false}})).unwrap().text);
    assert!(config.service.enabled && !config.polling.enabled);
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 48, ..seeded() })]

    #[test]
    fn any_text_stays_text(text in "yes|null|1e3|[^\\x00]{1,8}|[a:#'\"\n\\[{&*!\u{85}\u{2028} -]{1,8}") {
        let patch = json!({"harnesses": [{"name": "claude", "args": [text]}], "routing": {"harnessArgs": {"codex": [text]}}});
        let config = load(patched(FULL_SAMPLE, patch).unwrap().text);
        prop_assert_eq!(&config.harness("claude").unwrap().args, std::slice::from_ref(&text));
        prop_assert_eq!(&config.harness("codex").unwrap().args, &[text]);
    }
}

#[test]
fn a_patch_may_not_add_a_former_key_but_may_leave_one() {
    let source = json!({"provider": "github", "label": "mine"});
    for patch in [
        json!({"routing": {"autoExecuteLabel": "mine"}}),
        json!({"polling": {"sources": [source]}}),
    ] {
        let refusal = patched("", patch).err().unwrap();
        assert!(refusal.kind == ErrorKind::Invalid && refusal.message.contains("was renamed"));
    }
    patched("routing: {autoExecuteLabel: mine}", json!({"routing": {"enabled": false}})).unwrap();
}
