//! The webhook receiver, over real sockets.

mod examples;
mod limits;
mod protocol;
mod with_poller;

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::*;

const APP: &str = "octo/app";
const ENABLED: &str = "webhooks: {ghWebhook: {enabled: true}}";

/// Starts the receiver, and has the local GitHub send to it.
fn receive(w: &World, crash_at: &str) -> Process {
    let receiver =
        Process::spawn(w.command("the-loop-gh-webhook").env("THE_LOOP_CRASH_AT", crash_at));
    wait_for("the receiver to listen", || {
        TcpStream::connect(("127.0.0.1", w.webhook_port)).is_ok()
    });
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    receiver
}

fn settle(w: &World) {
    wait_for("GitHub to have sent its webhooks", || w.github.webhooks_settled());
}

fn post(w: &World, event: &str, id: &str, body: &str) -> Answer {
    let request = http_client()
        .post(w.webhook_url())
        .header("x-github-event", event)
        .header("x-github-delivery", id);
    Answer::to(
        request.header("x-hub-signature-256", signature(body.as_bytes())).body(body.to_owned()),
    )
}

/// A comment by alice on `repo`'s first issue.
fn comment_payload(repo: &str, id: u64, body: &str) -> Value {
    let (now, url) = (jiff::Timestamp::now().to_string(), format!("https://github.com/{repo}"));
    let stamped = |mut fields: Value| {
        let shared = json!({"node_id": format!("N{id}"), "html_url": url, "created_at": now, "updated_at": now, "user": {"login": "alice"}});
        fields.as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
        fields
    };
    json!({
        "action": "created",
        "issue": stamped(json!({"number": 1, "title": "Work", "state": "open"})),
        "comment": stamped(json!({"id": id, "body": body, "issue_url": format!("{url}/issues/1")})),
        "repository": {"full_name": repo, "html_url": url},
    })
}

fn post_comment(w: &World, id: u64, body: &str) -> Answer {
    post(w, "issue_comment", &id.to_string(), &comment_payload(APP, id, body).to_string())
}
