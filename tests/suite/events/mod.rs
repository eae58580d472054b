//! `the-loop events` over logs of every shape.

mod catalogue;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;

use serde_json::{Value, json};

use crate::support::*;

const ROTATES_AT: u64 = 8 << 20;

fn line(number: u64) -> String {
    let ts = "2026-01-01T00:00:00.000Z";
    format!(
        "{}\n",
        json!({"ts": ts, "source": "cli", "event": "test.line", "level": "info", "n": number})
    )
}

fn open_log(world: &World) -> File {
    fs::create_dir_all(world.event_log().parent().unwrap()).unwrap();
    File::options().create(true).append(true).open(world.event_log()).unwrap()
}

fn read(world: &World, args: &[&str]) -> Vec<Value> {
    let listed = world.cli(&[&["events", "--format", "json"], args].concat()).ok().json();
    listed.as_array().unwrap().clone()
}

#[test]
fn each_filter_selects_from_a_log_of_the_python_release() {
    let world = World::new();
    let text = fs::read_to_string(sample("events.jsonl")).unwrap();
    open_log(&world).write_all(text.as_bytes()).unwrap();
    let all: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let selects = |args: &[&str], wanted: &dyn Fn(&Value) -> bool| {
        let expected: Vec<Value> = all.iter().filter(|event| wanted(event)).cloned().collect();
        assert!(!expected.is_empty() && expected.len() < all.len(), "{args:?} proves nothing");
        assert_eq!(read(&world, &[args, &["--limit", "0"]].concat()), expected, "{args:?}");
    };
    let text = |event: &Value, field: &str| event[field].as_str().unwrap().to_owned();

    selects(&["--type", "session.*", "--type", "poll.cycle"], &|event| {
        text(event, "event").starts_with("session.") || event["event"] == "poll.cycle"
    });
    for spelling in ["github:octo/app#16", "Octo/App#16", "https://github.com/octo/app/issues/16"] {
        selects(&["--work-item", spelling], &|event| {
            event["work_item"] == "github:octo/app#16"
                || event["work_items"] == json!(["github:octo/app#16"])
        });
    }
    selects(&["--delivery-id", "995dd072"], &|event| event["delivery_id"] == "995dd072");
    selects(&["--source", "service"], &|event| event["source"] == "service");
    selects(&["--level", "warning"], &|event| {
        event["level"] == "warning" || event["level"] == "error"
    });
    selects(&["--since", "2026-12-25T08:53:00Z"], &|event| {
        text(event, "ts").as_str() >= "2026-12-25T08:53"
    });
    assert_eq!(read(&world, &["--limit", "3"]), all[all.len() - 3..]);

    let file = sample("events.jsonl");
    let mut without_config = world.command("the-loop");
    without_config.env("THE_LOOP_CLI_CONFIG", "/nowhere").args(["events", "--file"]).arg(file);
    run(&mut without_config).ok().says("cleanup.deferred").says("actor=mallory");
}

#[test]
fn bad_input_is_named_and_outside_text_cannot_drive_the_terminal() {
    let world = World::new();
    world.cli(&["events"]).ok().says("no matching events");
    assert_eq!(read(&world, &[]), [] as [Value; 0]);
    world.cli(&["events", "--since", "lately"]).exits(2).says("15m");
    world.cli(&["events", "--work-item", "seven"]).exits(2).says("seven");
    world.cli(&["events", "--file", "nowhere.jsonl"]).exits(2).says("nowhere.jsonl");

    let hostile = line(1).replace("\"n\":1", r#""title":"a\u001b[2Jb\nforged row""#);
    write!(open_log(&world), "not JSON\n{hostile}{{\"ts\":\"2026-").unwrap();
    let table = world.cli(&["events"]).ok().says("title=a[2Jb forged row").stdout;
    assert_eq!(table.lines().count(), 2);
}

#[test]
fn follow_misses_and_repeats_nothing_when_the_log_rotates() {
    let world = World::new();
    let mut log = open_log(&world);
    log.set_len(ROTATES_AT).unwrap();
    write!(log, "\n{}", line(1)).unwrap();
    let follower =
        Process::spawn(world.command("the-loop").args(["events", "-f", "--format=jsonl"]));
    wait_for("the history", || follower.log().contains("\"n\":1"));

    write!(log, "{}{{\"torn", line(2)).unwrap();
    world.poll_once().ok();
    assert!(world.event_log().metadata().unwrap().len() < ROTATES_AT, "the log has rotated");
    open_log(&world).write_all(line(3).as_bytes()).unwrap();

    wait_for("the last line", || follower.log().ends_with("\"n\":3}\n"));
    let types =
        |events: Vec<Value>| events.iter().map(|event| event["event"].clone()).collect::<Vec<_>>();
    let followed = follower.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(types(followed), types(world.events("*")));
    assert!(world.events("*").len() > 3, "the poller wrote too");
}

#[test]
fn a_limit_reads_only_the_end_of_a_gigabyte() {
    let world = World::new();
    open_log(&world);
    let recent: String = (0..2000).map(line).collect();
    let log = File::options().write(true).open(world.event_log()).unwrap();
    log.write_all_at(format!("\n{recent}").as_bytes(), 1 << 30).unwrap();

    // A shell's I/O counters include those of the children that it has waited for.
    let measured = "the-loop events --limit 50 --format jsonl; grep rchar /proc/$$/io >&2";
    let output = run(world.command("sh").args(["-c", measured])).ok();
    assert_eq!(output.stdout.lines().count(), 50);
    assert!(output.stdout.ends_with("\"n\":1999}\n"));
    let bytes_read: u64 = output.stderr.trim().strip_prefix("rchar: ").unwrap().parse().unwrap();
    assert!((5000..1 << 20).contains(&bytes_read), "read {bytes_read} bytes");
}

#[test]
fn only_a_long_log_of_our_own_gets_an_index_and_only_for_an_item() {
    let world = World::new();
    let (mut log, index) = (open_log(&world), world.root.join("local/event-index"));
    let about = |n| {
        line(n).replace(r#""n":"#, &format!(r#""work_item":"github:octo/app#{}","n":"#, n % 500))
    };
    let numbers = |args: &[&str]| {
        let events = read(&world, &[&["--work-item", "github:octo/app#7"], args].concat());
        Vec::from_iter(events.iter().map(|event| event["n"].as_u64().unwrap()))
    };
    log.write_all(String::from_iter((0..10).map(about)).as_bytes()).unwrap();
    assert_eq!(numbers(&[]), [7]);
    log.write_all(String::from_iter((10..1500).map(about)).as_bytes()).unwrap();
    assert_eq!(numbers(&["--file", world.event_log().to_str().unwrap()]), [7, 507, 1007]);
    assert_eq!(read(&world, &[]).len(), 50);
    assert!(!index.exists());

    assert_eq!(numbers(&["--limit", "0"]), [7, 507, 1007]);
    assert!(index.join("0").is_file());
    assert_eq!(numbers(&["--limit", "2"]), [507, 1007]);

    fs::remove_dir_all(&index).unwrap();
    fs::write(&index, "in the way").unwrap();
    assert_eq!(numbers(&[]), [7, 507, 1007]);
}
