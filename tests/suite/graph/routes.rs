//! `/api/v1/graph*`, in the Python release's shapes.

use serde_json::json;

use super::*;

const CHECK: &str = "/api/v1/graph/check";

fn keys(object: &Value) -> Vec<&String> {
    object.as_object().unwrap().keys().collect()
}

#[test]
fn answers_have_the_python_releases_shapes() {
    let world = World::new();
    let repo = world.python_checkout();
    let _api = world.start_api();

    let theirs = read_json(&sample("api/graph-check-resolving.json"));
    let body = json!({"repo": repo, "workItem": "issue-8", "prRepo": "", "recompute": false});
    let ours = world.post(CHECK, body).ok().json();
    assert_eq!(keys(&ours), keys(&theirs));
    for key in ["workItem", "currentNode", "ok", "parked", "stateFound", "pointer"] {
        assert_eq!(ours[key], theirs[key], "{key}");
    }
    assert_eq!(ours["statePath"], json!(repo.join("docs/specs/issue-8/work-item-state.json")));
    for our_row in ours["nodes"].as_array().unwrap() {
        let mut expected = row(&theirs, our_row["node"].as_str().unwrap()).clone();
        expected["messages"] = our_row["messages"].clone();
        // There, a gate that was passed reads as waiting again.
        if our_row["node"] == "requirements-approval" {
            (expected["status"], expected["outcome"]) =
                (json!("pass"), json!("approved-with-comments"));
        }
        assert_eq!(*our_row, expected);
    }

    let malformed = world.post(CHECK, json!({"workItem": "issue-2"})).is(422).json();
    let mut theirs = read_json(&sample("api/graph-check-malformed.json"));
    theirs["detail"][0]["msg"] = malformed["detail"][0]["msg"].as_str().unwrap().into();
    assert_eq!(malformed, theirs);

    let theirs = read_json(&sample("api/graph.json"));
    let ours = world.get(&format!("/api/v1/graph?repo={}", repo.display())).ok().json();
    assert_eq!(keys(&ours), keys(&theirs));
    assert_eq!(keys(&ours["nodes"][0]), keys(&theirs["nodes"][0]));
    assert_eq!(keys(&ours["edges"][0]), keys(&theirs["edges"][0]));
}

#[test]
fn a_vanished_checkout_is_an_ordinary_answer_to_check_alone() {
    let world = graph_world("");
    let item = world.started_with("the-loop do it");
    let _api = world.start_api();
    let cwd = world.get("/api/v1/sessions").ok().json()[0]["cwd"].clone();
    let asked = |repo: &Value| world.post(CHECK, json!({"repo": repo, "workItem": "issue-1"}));
    let resolving = asked(&cwd).ok().json();
    assert_eq!((&resolving["currentNode"], resolving.get("repoResolved")), (&json!("work"), None));

    fs::remove_dir_all(world.checkout_of(&item)).unwrap();
    let mut vanished = read_json(&sample("api/graph-check-vanished.json"));
    vanished["workItem"] = json!("issue-1");
    for repo in [&cwd, &cwd, &json!(world.config), &json!("/no/such/parent")] {
        assert_eq!(asked(repo).ok().json(), vanished);
    }
    let rail = world.get("/api/v1/work-items").ok().json()[0]["graph"].clone();
    assert_eq!(rail["nodes"][0], json!({"node": "work", "status": "current", "human": false}));

    for (repo, status) in [
        (json!(""), 400),
        (json!("  "), 400),
        (json!("."), 400),
        (json!(7), 422),
        (json!(null), 422),
    ] {
        asked(&repo).is(status);
    }
    let body = json!({"repo": cwd, "workItem": "issue-1", "toNode": "review", "nodes": ["work"], "reason": "r"});
    for verb in ["complete", "advance", "force", "skip", "repos"] {
        world.post(&format!("/api/v1/graph/{verb}"), body.clone()).is(400);
    }
    world.get(&format!("/api/v1/graph?repo={}", cwd.as_str().unwrap())).is(400);
    assert!(!world.checkout_of(&item).exists());
}
