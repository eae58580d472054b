//! GitHub's real payloads, from `@octokit/webhooks-examples`.

use std::collections::BTreeSet;

use super::*;

/// The item that a payload is about, for the kinds that are routed.
fn expected_item(event: &str, payload: &Value) -> Option<String> {
    let number = match (event, payload["action"].as_str()?) {
        ("issue_comment", "created")
        | ("issues", "deleted" | "transferred")
        | ("issues", "opened" | "labeled" | "unlabeled" | "edited" | "closed" | "reopened") => {
            &payload["issue"]["number"]
        }
        ("pull_request", "opened" | "labeled" | "edited" | "closed" | "reopened")
        | (
            "pull_request",
            "unlabeled" | "ready_for_review" | "synchronize" | "converted_to_draft",
        )
        | ("pull_request_review", "submitted" | "dismissed")
        | ("pull_request_review_comment", "created") => &payload["pull_request"]["number"],
        ("check_run", "completed") => &payload["check_run"]["pull_requests"][0]["number"],
        _ => return None,
    };
    Some(format!("github:{}#{}", payload["repository"]["full_name"].as_str()?, number.as_u64()?))
}

#[test]
fn every_example_is_accepted_and_the_routed_kinds_reach_the_right_item() {
    let w = World::listening(ENABLED);
    w.configure("{repositories: [], polling: {enabled: false}}");
    let _receiver = receive(&w, "");
    let index =
        std::fs::read(npm_package("@octokit/webhooks-examples").join("api.github.com/index.json"))
            .unwrap();
    let (mut expected, mut routed) = (Vec::new(), BTreeSet::new());
    for kind in serde_json::from_slice::<Vec<Value>>(&index).unwrap() {
        let event = kind["name"].as_str().unwrap();
        for payload in kind["examples"].as_array().unwrap() {
            let id = format!("{event}-{}", expected.len());
            assert_eq!(post(&w, event, &id, &payload.to_string()).status, 202, "{id}");
            let item = expected_item(event, payload);
            routed.extend(item.as_ref().map(|_| event.to_owned()));
            expected.push((id, item));
        }
    }
    assert_eq!((expected.len(), routed.len()), (329, 6));
    let received = wait_for("every delivery's event", || {
        Some(w.events("webhook.received")).filter(|events| events.len() == 329)
    });
    let text = |value: &Value| value.as_str().map(str::to_owned);
    for (event, (id, item)) in received.iter().zip(expected) {
        assert_eq!((text(&event["delivery_id"]), text(&event["work_item"])), (Some(id), item));
    }
}
