use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::model::ItemRef;
use crate::store::file::{self, Stored};

fn item(text: &str) -> ItemRef {
    text.parse().unwrap()
}

fn scratch<R: Record>() -> (tempfile::TempDir, Records<R>) {
    let dir = tempfile::tempdir().unwrap();
    let records = Records::new(dir.path().join("records"), dir.path().join("locks"));
    file::create_dir(&records.dir).unwrap();
    (dir, records)
}

fn note(records: &Records<ItemRecord>, of: &str, text: &str) {
    let mut record = ItemRecord::blank(&item(of));
    record.sections.insert("note".into(), text.into());
    records.write(&record).unwrap();
}

fn noted(records: &Records<ItemRecord>, of: &str) -> Option<String> {
    match records.read(&item(of)).unwrap() {
        Stored::Sound(record) => record.section("note").unwrap(),
        _ => None,
    }
}

/// With `known` as the name and stamp of the only file that was seen before.
fn survey(records: &Records<ItemRecord>, known: Option<&(String, String)>) -> Survey {
    let known = known.cloned().map(|(name, stamp)| (name, (String::new(), stamp)));
    let mut survey = Survey::default();
    records.survey(&mut HashMap::from_iter(known), &mut survey).unwrap();
    survey
}

#[test]
fn a_stamp_spares_a_read_and_hides_no_edit_or_damage() {
    let (_dir, records) = scratch::<ItemRecord>();
    let (path, one) = (records.dir.join("github-octo-app-1.json"), item("octo/app#1"));
    let started = r#"{"ref":"github:octo/app#1","control":{"command":"start"}}"#;
    fs::write(&path, started).unwrap();
    assert!(survey(&records, None).changed.contains(&one));
    let stamp = records.stamp(&one).unwrap();
    assert!(survey(&records, stamp.as_ref()).changed.is_empty());

    // The same inode, size and modification time, until the file system's clock has moved.
    let modified = path.metadata().unwrap().modified().unwrap();
    while records.stamp(&one).unwrap() == stamp {
        fs::write(&path, started.replace("start", "pause")).unwrap();
        fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    }
    assert!(survey(&records, stamp.as_ref()).changed.contains(&one));

    fs::write(&path, started.replace('}', " ")).unwrap();
    assert_eq!(survey(&records, stamp.as_ref()).unreadable.len(), 1);
}

#[test]
fn a_record_from_another_process_is_found_in_any_letter_case_after_a_miss() {
    let (dir, records) = scratch();
    note(&records, "octo/lib#1", "other");
    assert_eq!(noted(&records, "octo/app#1"), None);
    note(&Records::new(records.dir.clone(), dir.path().join("locks")), "Octo/App#1", "new");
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
    assert_eq!(record.session(&item("octo/app#2")).unwrap().harness, "codex");
}

#[test]
fn colliding_slugs_stay_apart_and_letter_case_does_not_matter() {
    let (_dir, records) = scratch();
    note(&records, "A-b/c#1", "first");
    note(&records, "a/b-c#1", "second");
    assert!(records.dir.join("github-A-b-c-1.json").exists());
    assert_eq!(noted(&records, "a-B/C#1").as_deref(), Some("first"));
    records.write(&ItemRecord::blank(&item("a-b/c#1"))).unwrap();
    assert_eq!(noted(&records, "A/B-C#1").as_deref(), Some("second"));
    assert_eq!(noted(&records, "a-b/c#1"), None);
}

#[test]
fn a_damaged_record_is_listed_as_such_and_never_overwritten() {
    let (_dir, records) = scratch();
    fs::write(records.dir.join("github-octo-app-1.json"), "{").unwrap();
    assert_eq!(survey(&records, None).unreadable.len(), 1);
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
    assert!(
        records
            .write(&SessionRecord::blank(&item("octo/app#1")))
            .unwrap_err()
            .message
            .contains("newer")
    );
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
