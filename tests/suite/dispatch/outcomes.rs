//! A command's answer says what became of it, in a field that programs can read.

use std::fs;

use super::*;

#[test]
fn a_command_is_done_queued_refused_or_done_with_its_checkout_kept() {
    let w = running(By::Webhook, "routing: {maxSessions: 1}");
    use_workspaces(&w);
    let [first, second] = [(); 2].map(|()| w.github.labelled_issue("octo/app", "alice"));
    let obeyed = |item: &Item, verb: &str, effect: &str, outcome: &str| {
        let answer = control(&w, item, verb).ok().json();
        assert_eq!([&answer["effect"], &answer["outcome"]], [effect, outcome], "{answer}");
        answer["kept"].as_array().cloned().unwrap_or_default()
    };

    obeyed(&first, "start", "started", "done");
    let checkout = say(&w, &first, "[agent:hold never]").cwd;
    obeyed(&second, "start", "queued", "queued");
    obeyed(&second, "stop", "stopped", "done");
    let refused = control(&w, &first, "resume");
    assert!((400..500).contains(&refused.status) && refused.body.contains("not paused"));
    obeyed(&first, "pause", "paused", "done");

    fs::write(checkout.join("draft.txt"), "half done").unwrap();
    for (verb, effect) in [("stop", "stopped"), ("cleanup", "cleaned")] {
        let kept = obeyed(&first, verb, effect, "kept");
        assert_eq!((kept.len(), &kept[0]["path"]), (1, &json!(checkout)));
        assert_ne!(kept[0]["why"].as_str().unwrap(), "");
    }
    w.cli(&["sessions", "cleanup", &first.to_string()]).ok().says(checkout.to_str().unwrap());

    fs::remove_file(checkout.join("draft.txt")).unwrap();
    assert!(obeyed(&first, "cleanup", "cleaned", "done").is_empty());
    assert!(!checkout.exists());
}
