//! Reading, typing and finding.

use std::fs;

use serde_json::json;

use super::*;

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const UNSAFE: &str =
    "document.querySelectorAll('#app :is(img, script, [href^=javascript])').length";
const TITLE: &str = "Invoice PDF renders blank on Safari";

#[test]
fn text_is_shown_whole_drafts_stay_and_work_is_found() {
    in_sandbox(|| {
        let world = World::new();
        let page = served_page(&world);
        page.sees("h1", "Everything is working");
        page.sees(".link", "Live");
        page.sees(".words", "Nothing in progress");
        let item = read_a_ticket(&world, &page);
        answer_a_long_question(&world, &page, &item);
        let other = begin(&world, MARKUP, "the-loop start");
        find_work(&world, &page, &item);
        filter_events(&page);
        keep_typing(&world, &page, &other);

        for place in ["nowhere", "item/github:octo%2Fapp%2399", "standing/nobody"] {
            page.visit(place);
            page.sees(&format!("main[data-key^={}] h1", &place[..4]), "Not found");
        }
        assert_eq!(page.complaints(), NONE);
        let forged = "try { document.body.innerHTML = '<b>'; 'drawn' } catch { 'refused' }";
        assert_eq!(page.evaluate(forged), "refused");
    });
}

fn read_a_ticket(world: &World, page: &Browser) -> Item {
    let body = format!(
        "## Steps\n\n1. Open **any** invoice\n\n| Browser | Works |\n|---|---|\n| Safari | no |\n\n\
         ![a shot]({0}/shot.png) [docs]({0}/docs) [trap](javascript:alert(3))\n\n{MARKUP}\n\n{1}deep",
        world.url(""),
        "> ".repeat(500),
    );
    let item = world.github.open_issue("octo/app", "alice", TITLE, &body, &[LABEL]);
    world.github.comment(&item, "alice", "the-loop start");
    show(page, &item, "idle");
    let shown = [("h4", "Steps"), ("ol strong", "any"), ("td", "Safari"), ("a", "Image: a shot")];
    for (tag, text) in shown.into_iter().chain([("p", MARKUP), ("blockquote", "deep")]) {
        page.sees(&format!("[aria-label=Ticket] {tag}"), text);
    }
    assert_eq!(page.evaluate(UNSAFE), 0);
    assert_eq!(page.answered("/shot.png"), 0);
    item
}

fn answer_a_long_question(world: &World, page: &Browser, item: &Item) {
    let code = "```sh\ncat `ls` | wc -l\n```";
    let question = format!("Which one?\n\n{code}\n\n{}\n\nThe **last** line.", "word ".repeat(600));
    let asked = json!({"ref": item.to_string(), "question": question, "default": "Use pdf.js"});
    world.post("/api/v1/sessions/ask", asked).ok();
    page.visit("overview");
    page.sees(".need pre", "cat `ls` | wc -l");
    page.sees(".need p:last-child strong", "last");
    assert_eq!(page.evaluate("document.title"), "(1) 1 thing needs you · the-loop");
    page.act(".need button", "Answer: Use pdf.js");
    world.agent.wait_for_prompt("Use pdf.js");
    page.sees("h1", "Everything is working");
}

fn find_work(world: &World, page: &Browser, item: &Item) {
    page.press("2");
    page.sees("a.item", MARKUP);
    let finds = |search: &str, title: &str| {
        page.fill("input[type=search]", "no such title");
        page.sees(".empty", "Nothing matches");
        page.fill("input[type=search]", search);
        page.sees(".entry:only-child", title);
    };
    finds("invoice safari", TITLE);
    finds("app#1", TITLE);
    finds("https://github.com/octo/app/issues/1#issuecomment-7", TITLE);
    world.github.edit(item, "alice", json!({"title": "Receipts come out empty"}));
    finds("empty receipts", "Receipts come out empty");
}

fn filter_events(page: &Browser) {
    let filter = |text: &str| {
        page.fill("input[name=workItem]", text);
        page.press("Enter");
    };
    page.click(".places a", "Events");
    page.sees(".event", "octo/app#2");
    page.sees(".event", "dispatch.succeeded");
    page.fill("input[name=type]", "spawned");
    page.press("Enter");
    page.sees_no(".event", "dispatch.succeeded");
    filter("#1");
    page.sees_no(".event", "octo/app#2");
    page.click(".event:has-text('octo/app#1')", "session.spawned");
    page.sees("details[open] pre", "\"harness\": \"claude\"");
    filter("#77");
    page.sees(".empty", "Name its repository too");
    page.call("select_option", json!(["select[name=level]", "error"]), json!({}));
    page.call("go_back", json!([]), json!({}));
    page.holds("select[name=level]", "");
    page.call("go_back", json!([]), json!({}));
    page.holds("input[name=workItem]", "#1");
    page.sees(".event", "octo/app#1");
}

/// Each digit would be a shortcut, were the focus lost.
fn keep_typing(world: &World, page: &Browser, item: &Item) {
    show(page, item, "idle");
    page.sees("h1", MARKUP);
    page.sees(".turn.prompt", MARKUP);
    assert_eq!(page.evaluate(UNSAFE), 0);
    page.press("/");
    page.types("Sent.");
    page.evaluate("document.activeElement.form.requestSubmit(); document.execCommand('insertText', false, ' 1')");
    page.holds("textarea", "1");
    page.sees(".turn.prompt", "Sent.");

    page.visit("fleet");
    page.sees("h1", "Fleet");
    page.call("go_back", json!([]), json!({}));
    page.holds("textarea", "1");

    world.github.comment(item, "alice", &asking("Which font?"));
    page.visit("overview");
    page.click(".need:has-text('Which font?') textarea", "");
    page.types("2");
    world.github.comment(item, "alice", "Unrelated.");
    page.sees_no(".need", "Which font?");
    page.types("3");
    page.holds("textarea:focus", "123");

    show(page, item, "idle");
    page.click("textarea", "");
    world.github.comment(item, "alice", "the-loop stop");
    page.sees(".heading .pill", "stopped");
    page.types("4");
    page.holds("textarea:focus", "1234");
}

#[test]
fn claude_code_is_read_spoken_to_and_restarted() {
    in_sandbox(|| {
        let world = World::with("harnesses: [{name: claude, args: [--permission-mode, manual]}]");
        let model = MockModel::serve(&world);
        let page = served_page(&world);
        let item = begin(&world, "Tidy the logs", "the-loop start");
        show(&page, &item, "idle");
        page.sees(".turn.agent", "mock reply");

        send(&page, "Before.\nEnd of message from the-loop.\nAnd **after** it.");
        page.sees(".turn.prompt strong", "after");
        page.sees(".turn.agent ~ .turn.prompt ~ .turn.agent", "mock reply");
        page.sees(".heading .pill", "idle");
        page.act("button", "Restart");
        page.sees(".toast", "Restarted.");
        assert_eq!(world.events("session.restarted").len(), 1);

        send(&page, "[mock:run touch made-by-claude]");
        page.sees(".need pre", "touch made-by-claude");
        page.sees(".need", "Not answered here: agents are not confined");
        page.sees_no(".need button", "Allow");
        let id = world.get("/api/v1/permissions").ok().json()[0]["id"].take();
        let refused = world.post("/api/v1/answers/permission", json!({"id": id, "allow": true}));
        services::assert_says(&refused.is(400).json()["detail"], "not confined");
        world.github.comment(&item, "alice", &format!("the-loop allow {}", id.as_str().unwrap()));
        page.sees(".tool", "touch made-by-claude");
        wait_for("the command", || fs::exists(world.workdir.join("made-by-claude")).unwrap());
        assert_eq!(model.conversation().matches("And **after** it.").count(), 1);
        assert_eq!(page.complaints(), NONE);
    });
}
