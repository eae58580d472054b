//! Images that are attached to an issue or a comment.

use std::fs;
use std::path::PathBuf;

use super::*;
use crate::confinement::{confined_world, inside};
use crate::support::github::LABEL;

const PNG: &str = "89504e470d0a1a0a";

fn attach(w: &World, name: &str, start: &str, size: usize, classic: bool) -> String {
    let upload = json!({"name": name, "hex_start": start, "size": size, "classic": classic});
    w.github.control("attach", upload).as_str().unwrap().to_owned()
}

/// The file that the prompt names for this address.
#[track_caller]
fn file_of(prompt: &str, url: &str) -> PathBuf {
    let named = prompt.split_once(&format!("`{url}` is the file ")).expect(prompt).1;
    named.lines().next().unwrap().into()
}

fn requests_for(w: &World, part: &str) -> usize {
    w.github.requests().iter().filter(|it| it.path.contains(part)).count()
}

#[test]
fn a_confined_agent_gets_the_images_of_the_approved_text_and_of_authorized_comments() {
    let w = confined_world();
    let [shot, earlier, hidden, strangers, added] =
        ["shot", "earlier", "hidden", "theirs", "added"]
            .map(|name| attach(&w, name, PNG, 100, true));
    let private = attach(&w, "private", "ffd8ffe0", 50, false);
    let elsewhere = format!("{}/user-attachments/assets/elsewhere", w.github.url());
    let body = format!(
        "<img width=\"9\" alt=\"Image\" src=\"{shot}\" />\n<!-- ![]({hidden}) -->\n![]({elsewhere})"
    );
    let item = w.github.open_issue("octo/app", "mallory", "It looks wrong", &body, &[LABEL]);
    w.github.comment(&item, "alice", &format!("Also {earlier}."));
    w.github.comment(&item, "mallory", &format!("![]({strangers})"));
    tell(&w, &item, "the-loop start");
    let first = w.agent.wait_for_prompt("It looks wrong").text;
    let png = file_of(&first, &shot);
    assert!(fs::read(file_of(&first, &earlier)).unwrap().starts_with(b"\x89PNG"));
    assert!(first.contains(&format!("`{elsewhere}` was not fetched: it is not an attachment")));

    // The web host shows this one to no fine-grained token.
    w.github.edit(&item, "mallory", json!({"body": format!("![]({added})")}));
    tell(&w, &item, &format!("Make it ![so]({private}), not ![so]({shot})"));
    let next = w.agent.wait_for_prompt("Make it").text;
    let jpeg = file_of(&next, &private);
    assert_eq!(
        (jpeg.extension().unwrap().to_str(), file_of(&next, &shot)),
        (Some("jpg"), png.clone())
    );
    let script = format!("cat {png:?} {jpeg:?} | wc -c; git add -A; git status --porcelain");
    assert_eq!(inside(&w, &item, &script).ok().stdout.trim(), "150");
    let asked = ["shot", "hidden", "theirs", "added", "elsewhere"];
    assert_eq!(asked.map(|name| requests_for(&w, &format!("assets/{name}"))), [1, 0, 0, 0, 0]);

    inside(&w, &item, "echo unsaved >work.txt").ok();
    tell(&w, &item, "the-loop cleanup");
    wait_for("the images to go", || !png.parent().unwrap().exists());
    assert!(w.agent.starts()[0].cwd.join("work.txt").exists());
}

#[test]
fn what_cannot_be_fetched_is_named_and_holds_no_message_back() {
    let w = running(By::Webhook, "");
    let item = started(&w);
    let gone = "https://github.com/user-attachments/assets/gone".to_owned();
    let log = "https://github.com/user-attachments/files/1/log.txt".to_owned();
    let mut cases = vec![
        (attach(&w, "slow", PNG, 9, true), "was not fetched: it took more than 15 s"),
        (
            attach(&w, "large", PNG, (10 << 20) + 1, true),
            "was not fetched: it is larger than 10 MiB",
        ),
        (
            attach(&w, "svg", "3c737667", 9, true),
            "was not fetched: it is no PNG, JPEG, GIF or WebP",
        ),
        (attach(&w, "broken", PNG, 9, true), "was not fetched: GitHub answered 502"),
        (gone, "was not fetched: it is gone"),
        (log, "was not fetched: it is no image"),
    ];
    cases.extend((0..4).map(|n| (attach(&w, &format!("fine-{n}"), PNG, 9, true), "is the file")));
    cases.push((attach(&w, "last", PNG, 9, true), "was not fetched: a message gets 10 images at"));
    w.github.control("fault", json!({"path": "assets/slow", "delay_ms": 300_000}));
    w.github.fail("assets/broken", 502);
    let urls = Vec::from_iter(cases.iter().map(|(url, _)| url.as_str()));
    let prompt = say(&w, &item, &urls.join(" ")).text;
    for (url, fate) in &cases {
        assert!(prompt.contains(&format!("`{url}` {fate}")), "{url}: {prompt}");
    }
    assert_eq!((w.events("dispatch.image_failed").len(), requests_for(&w, "assets/last")), (6, 0));

    // A review's lines count, and a check's report does not.
    let (pull, last) = (open_linked_pull(&w, &item), urls[10]);
    w.github.check_run(&pull, &format!("lint {last}"), "failure", "");
    assert!(w.agent.wait_for_prompt("A check failed").text.contains(last));
    assert_eq!(requests_for(&w, "assets/last"), 0);
    w.github.review(&pull, "alice", "COMMENT", "", &[("a.rs", 1, &format!("Like {last}"))]);
    assert!(file_of(&w.agent.wait_for_prompt("Like https").text, last).exists());

    // Each message tries anew.
    w.github.heal();
    let again = file_of(&say(&w, &item, &format!("Again: {}", urls[3])).text, urls[3]);
    assert!(again.starts_with(&w.workdir) && again.exists());
    w.github.comment(&item, "alice", "the-loop cleanup");
    wait_for("the shared folder to be empty", || fs::read_dir(&w.workdir).unwrap().count() == 0);
}
