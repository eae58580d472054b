use std::fs;

use serde_json::{Value, json};

use super::*;

fn item(text: &str) -> ItemRef {
    text.parse().unwrap()
}

fn scratch<R: Record>() -> (tempfile::TempDir, Records<R>) {
    let dir = tempfile::tempdir().unwrap();
    let [folder, locks, summary] = ["records", "locks", "summary"].map(|it| dir.path().join(it));
    let records = Records::new(folder, locks, summary);
    file::create_dir(&records.dir).unwrap();
    (dir, records)
}

fn note(records: &Records<ItemRecord>, of: &str, text: &str) {
    records.update(&item(of), |record| record.set_section("note", Some(text))).unwrap();
}

fn noted(records: &Records<ItemRecord>, of: &str) -> Option<String> {
    records.get(&item(of)).unwrap().section("note").unwrap()
}

/// Waits until the summary names `text`, as it takes no file that has only just changed.
fn summarise(records: &Records<ItemRecord>, text: &str) {
    let deadline = std::time::Instant::now() + Duration::from_secs(60);
    while !fs::read_to_string(&records.summary).is_ok_and(|summary| summary.contains(text)) {
        assert!(std::time::Instant::now() < deadline, "no {text} in the summary");
        std::thread::sleep(Duration::from_millis(20));
        records.refresh_summary().unwrap();
    }
}

#[test]
fn a_summary_spares_reads_and_hides_no_edit_or_damage() {
    let (_dir, records) = scratch::<ItemRecord>();
    let path = records.dir.join("github-octo-app-1.json");
    let started = r#"{"ref":"github:octo/app#1","control":{"command":"start"}}"#;
    let live = || Vec::from_iter(records.survey().unwrap().items(Mark::Live).cloned());
    fs::write(&path, started).unwrap();
    summarise(&records, "app-1.json");
    let summary = fs::read_to_string(&records.summary).unwrap();

    fs::write(&records.summary, summary.replace("octo/app", "octo/lib")).unwrap();
    assert_eq!(live(), [item("octo/lib#1")], "the file itself is not read");
    fs::write(&records.summary, "{torn").unwrap();
    assert_eq!(live(), [item("octo/app#1")]);
    fs::write(&records.summary, summary).unwrap();

    // The same inode, size and modification time.
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, started.replace("start", "pause")).unwrap();
    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    note(&records, "octo/app#3", "later");
    let stale = fs::read(&records.summary).unwrap();
    summarise(&records, "app-3.json");
    fs::write(&records.summary, stale).unwrap();
    assert_eq!(live(), []);

    fs::write(&path, started.replace('}', " ")).unwrap();
    assert_eq!(records.survey().unwrap().unreadable.len(), 1);
}

#[test]
fn a_record_from_another_process_is_found_in_any_letter_case_after_a_miss() {
    let (_dir, records) = scratch();
    note(&records, "octo/lib#1", "other");
    summarise(&records, "lib-1.json");
    assert_eq!(noted(&records, "octo/app#1"), None);
    note(&records.frozen(), "Octo/App#1", "new");
    summarise(&records, "App-1.json");
    assert_eq!(noted(&records, "octo/app#1").as_deref(), Some("new"));
}

#[test]
fn the_python_releases_records_are_written_back_whole() {
    fn check<R: Record>(name: &str) {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/state-root").join(name);
        let original: Value = file::read_json(&path).unwrap().unwrap();
        let record: R = serde_json::from_value(original.clone()).unwrap();
        assert_eq!(serde_json::to_value(record).unwrap(), original);
    }
    check::<ItemRecord>("portable/github-octo-app-15.json");
    check::<SessionRecord>("local/github-octo-app-15.json");
}

#[test]
fn the_flat_session_form_is_read() {
    let flat = json!({
        "workItem": { "ref": "github:octo/app#1" }, "harness": "claude", "status": "paused",
        "pullRequests": [{ "workItem": { "ref": "github:octo/app#2" }, "harness": "codex" }],
    });
    let record: SessionRecord = serde_json::from_value(flat).unwrap();
    assert_eq!(record.own().unwrap().status, SessionStatus::Paused);
    assert_eq!(record.endpoint(&item("octo/app#2")).unwrap().harness, "codex");
}

#[test]
fn colliding_slugs_stay_apart_and_letter_case_does_not_matter() {
    let (_dir, records) = scratch();
    note(&records, "A-b/c#1", "first");
    note(&records, "a/b-c#1", "second");
    assert!(records.dir.join("github-A-b-c-1.json").exists());
    assert_eq!(noted(&records, "a-B/C#1").as_deref(), Some("first"));
    records.remove(&item("a-b/c#1")).unwrap();
    assert_eq!(noted(&records, "A/B-C#1").as_deref(), Some("second"));
    assert_eq!(noted(&records, "a-b/c#1"), None);
}

#[test]
fn a_damaged_record_is_listed_as_such_and_never_overwritten() {
    let (_dir, records) = scratch();
    fs::write(records.dir.join("github-octo-app-1.json"), "{").unwrap();
    assert_eq!(records.survey().unwrap().unreadable.len(), 1);
    note(&records, "octo/app#1", "new");
    let kept =
        file::list(&records.dir).unwrap().into_iter().find(|name| name.contains(file::SET_ASIDE));
    assert_eq!(fs::read_to_string(records.dir.join(kept.unwrap())).unwrap(), "{");
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let (_dir, records) = scratch::<SessionRecord>();
    let path = records.dir.join("github-octo-app-1.json");
    fs::write(&path, r#"{"version":3,"workItem":"github:octo/app#1"}"#).unwrap();
    assert!(records.remove(&item("octo/app#1")).unwrap_err().message.contains("newer"));
    assert!(path.exists());
}

#[test]
fn the_index_lists_each_record_and_its_sections() {
    let (_dir, records) = scratch();
    note(&records, "octo/app#1", "x");
    records.refresh_index().unwrap();
    let index: Value = file::read_json(&records.dir.join("index.json")).unwrap().unwrap();
    assert_eq!(index["workItems"][0]["file"], "github-octo-app-1.json");
    assert_eq!(index["workItems"][0]["sections"], json!(["note"]));
}
