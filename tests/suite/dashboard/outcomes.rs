//! The page says what really happened, and one act happens once.

use std::fs;

use serde_json::json;

use super::*;

/// Clicks a button, then whatever is in its place 300 ms later, and once that has changed.
const IMPATIENTLY: &str = r#"async (label) => {
    const tools = document.querySelector(".heading .tools");
    const button = () => [...tools.children].find((it) => it.textContent === label);
    const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    while (button().ariaDisabled === "true") await pause(20);
    const changed = new Promise((resolve) => {
        const watch = new MutationObserver(() => {
            if (button()) return;
            watch.disconnect();
            [...tools.children].forEach((it) => it.click());
            resolve();
        });
        watch.observe(tools, { childList: true });
    });
    const { x, y } = button().getBoundingClientRect();
    button().focus();
    button().click();
    await pause(300);
    document.elementFromPoint(x + 20, y + 10).click();
    await changed;
}"#;

fn commands(world: &World, item: &Item) -> Vec<String> {
    let rows = world.get(&format!("/api/v1/inbox?all=true&workItem=octo/app%23{}", item.number));
    let rows = rows.ok().json();
    let rows = rows.as_array().unwrap().iter().filter(|row| row["kind"] == "command");
    rows.map(|row| row["note"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_full_cap_a_second_click_and_a_kept_checkout_are_told_as_they_are() {
    in_sandbox(|| {
        let world = world_with_checkouts("routing: {maxSessions: 1}");
        let page = served_page(&world);
        let asker = begin(&world, "Pick a store", &format!("the-loop start {}", asking("Which?")));
        show(&page, &asker, "waiting");
        begin(&world, "Takes the place", "the-loop start [agent:hold place]");
        world.agent.wait_for_prompt("[agent:hold place]");

        for _ in 0..2 {
            send(&page, "SQLite, please.");
            page.sees(".toast.ask", "Held");
        }
        page.sees("[aria-label='Not delivered yet']", "SQLite, please.");

        let waiting = world.github.open_issue("octo/app", "mallory", "Only labelled", "", &[LABEL]);
        page.visit("work?show=Not+started");
        page.act(".entry:has-text('Only labelled') button", "Start");
        page.sees(".toast.ask", "Queued");
        let question = page.call("asked", json!([]), json!({}));
        services::assert_says(&question, "mallory is not an authorized user");
        show(&page, &waiting, "queued");

        world.agent.release("place");
        page.sees(".heading .pill", "idle");
        world.agent.wait_for_prompt("SQLite, please.");
        show(&page, &asker, "idle");
        assert_eq!(world.agent.count("SQLite, please."), 1);

        page.call("evaluate", json!([IMPATIENTLY, "Pause"]), json!({}));
        page.sees(".heading .pill", "paused");
        page.sees(".heading button:focus", "");
        world.github.comment(&asker, "alice", "Said during the pause.");
        page.sees(".need:has-text('Said during the pause.') .pill", "held");
        page.act("button", "Resume");
        page.sees(".turn.prompt", "Said during the pause.");
        let checkout = world.agent.starts_for(&asker.to_string()).remove(0).cwd;
        fs::write(checkout.join("notes.txt"), "Not committed.").unwrap();
        page.call("evaluate", json!([IMPATIENTLY, "Stop"]), json!({}));
        page.sees(".toast.ask", "Stopped. Kept");
        page.act("button", "Cleanup");
        page.sees(".toast.ask", &format!("Cleaned up. Kept {}", checkout.display()));
        page.sees(".heading .pill", "cleaned up");
        page.sees("[aria-label^=Kept]", "notes.txt");
        page.sees("[aria-label^=Kept] code", checkout.to_str().unwrap());
        let given = commands(&world, &asker);
        assert_eq!(given.len(), 4, "{given:?}");
        assert_eq!(complaints_after_a_removal(&page), NONE);
    });
}

#[test]
fn words_for_an_agent_that_cannot_start_are_held_once_or_dropped() {
    in_sandbox(|| {
        let world = world_with_checkouts(
            "routing: {delivery: {maxAttempts: 1}, workspace: {setup: 'test -e ~/mended'}}",
        );
        let item = begin(&world, "Needs a set-up", "the-loop start wanted");
        let dropped = begin(&world, "Given up", "the-loop start");
        let page = served_page(&world);
        show(&page, &dropped, "stuck");
        page.act(".need button", "Drop");
        page.sees(".heading .pill", "stopped");
        page.sees(".heading button", "Start");

        page.visit("overview");
        page.click(".problem button[aria-label='Copy the-loop inbox retry octo/app#1']", "");
        page.sees(".toast", "Copied");
        assert_eq!(
            page.evaluate("navigator.clipboard.readText()"),
            "the-loop inbox retry octo/app#1"
        );
        page.click(".problem a", "octo/app#1");
        page.sees(".heading .pill", "stuck");
        for words in ["Are you there?", "Are you there?", "Never mind."] {
            send(&page, words);
            page.sees(".toast.ask", "Held");
        }
        page.act(".need:has-text('Never mind.') button", "Drop");
        page.sees_no(".need", "Never mind.");
        fs::write(world.home.join("mended"), "").unwrap();
        page.act(".need:has-text('start wanted') button", "Retry");
        page.sees(".turn.agent", "scripted reply");
        page.act(".need:has-text('Are you there?') button", "Retry");
        page.sees(".turn.prompt", "Are you there?");
        let copies = wait_for("the copy on the ticket", || {
            let mut comments = world.github.bot_comments(&item);
            comments.retain(|body| body.contains("told the agent"));
            Some(comments).filter(|all| all.iter().any(|body| body.contains("Are you there?")))
        });
        assert_eq!(copies.len(), 1, "{copies:?}");
        let counts =
            ["start wanted", "Are you there?", "Never mind."].map(|it| world.agent.count(it));
        assert_eq!(counts, [1, 1, 0]);

        // The service takes it, and its answer is lost on the way.
        page.evaluate(
            "{ const real = fetch; window.fetch = async (url, init) => {
                const answer = await real(url, init);
                if (!url.endsWith('/reply')) return answer;
                window.fetch = real;
                throw new TypeError('lost');
            }; null }",
        );
        page.fill("textarea", "Exactly once.");
        page.press("Control+Enter");
        page.sees(".toast.bad", "may or may not");
        page.sees(".turn.prompt", "Exactly once.");
        page.press("Control+Enter");
        page.holds("textarea", "");
        send(&page, "And last.");
        world.agent.wait_for_prompt("And last.");
        assert_eq!(world.agent.count("Exactly once."), 1);

        page.sees(".turn.prompt:has-text('And last.') + .turn.agent", "");
        wait_for("its rest", || services::session(&world, &item)["agent"]["state"] == "idle");
        page.sees(".heading .pill", "idle");
        world.tmux(&["kill-session", "-t", "=loop-github-octo-app-1"]).ok();
        page.sees(".heading .pill", "dead");
        page.act("button", "Restart");
        page.sees(".heading .pill", "idle");
        assert!(world.agent.starts()[1].resumed);
        assert_eq!(page.complaints(), NONE);
    });
}
