use std::os::unix::fs::PermissionsExt;
use std::thread;

use super::*;
use crate::model::Time;

fn log_in(dir: &tempfile::TempDir, rotate_at: u64) -> EventLog {
    EventLog { rotate_at, ..EventLog::new(dir.path().join("logs/events.jsonl"), true) }
}

fn append(log: &EventLog, numbers: std::ops::Range<u64>) {
    for n in numbers {
        log.append("test", &[Event::info("test.counted").with("n", n)]).unwrap();
    }
}

fn append_raw(log: &EventLog, bytes: &[u8]) {
    File::options().append(true).open(&log.path).unwrap().write_all(bytes).unwrap();
}

fn numbers(records: &[(Record, Cursor)]) -> Vec<u64> {
    records.iter().map(|(record, _)| record.fields["n"].as_u64().unwrap()).collect()
}

fn latest(log: &EventLog, limit: usize) -> Vec<u64> {
    numbers(&log.latest(&Filter::default(), limit).unwrap().records)
}

fn drain(log: &EventLog, cursor: &mut Cursor) -> (Vec<u64>, Option<Gap>) {
    let (mut seen, mut gap) = (Vec::new(), None);
    loop {
        let batch = log.follow(&Filter::default(), *cursor).unwrap();
        seen.extend(numbers(&batch.records));
        (*cursor, gap) = (batch.cursor, gap.or(batch.gap));
        if !batch.more {
            return (seen, gap);
        }
    }
}

#[test]
fn a_line_is_private_and_its_stamps_cannot_be_overwritten() {
    let dir = tempfile::tempdir().unwrap();
    let log = log_in(&dir, u64::MAX);
    log.append("poll", &[Event::warning("test.said").with("source", "comment")]).unwrap();
    let text = fs::read_to_string(&log.path).unwrap();
    let pid = std::process::id();
    let rest = r#"Z","source":"poll","event":"test.said","level":"warning","pid":"#;
    assert!(text.ends_with(&format!("{rest}{pid},\"detail_source\":\"comment\"}}\n")), "{text}");
    assert_eq!(fs::metadata(&log.path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_disabled_log_and_a_reader_create_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let log = EventLog { enabled: false, ..log_in(&dir, 1) };
    append(&log, 0..1);
    assert!(latest(&log, 0).is_empty());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn damage_costs_only_the_damaged_line() {
    let dir = tempfile::tempdir().unwrap();
    let log = log_in(&dir, u64::MAX);
    append(&log, 0..1);
    append_raw(&log, br#"{"ts":"2026-01-01T00:00:00.000Z","sou"#);
    let mut cursor = 0;
    assert_eq!(drain(&log, &mut cursor).0, [0]);
    assert_eq!(cursor, log.end().unwrap(), "the unfinished line is left unread");
    append(&log, 1..2);
    append_raw(&log, &vec![0; 3 << 20]);
    append(&log, 2..3);
    assert_eq!(latest(&log, 0), [0, 1, 2]);
    assert_eq!(drain(&log, &mut cursor).0, [1, 2]);
}

#[test]
fn both_directions_agree_on_records_and_cursors_across_chunks_and_files() {
    let dir = tempfile::tempdir().unwrap();
    let log = log_in(&dir, 150_000);
    append(&log, 0..4000);
    let all = log.latest(&Filter::default(), 0).unwrap().records;
    assert_eq!(numbers(&all), Vec::from_iter(0..4000));
    for (index, (_, after)) in all.iter().enumerate().step_by(397) {
        assert_eq!(drain(&log, &mut after.clone()).0, numbers(&all[index + 1..]));
    }
    assert_eq!(latest(&log, 2), [3998, 3999]);
}

#[test]
fn old_files_go_and_a_lost_cursor_is_reported() {
    let dir = tempfile::tempdir().unwrap();
    let log = log_in(&dir, 1000);
    append(&log, 0..200);
    assert!(file::list(&dir.path().join("logs")).unwrap().len() <= ROTATED_FILES_KEPT + 1);
    let mut cursor = 0;
    assert_eq!(drain(&log, &mut cursor), (latest(&log, 0), Some(Gap::Expired)));

    fs::remove_dir_all(dir.path().join("logs")).unwrap();
    append(&log, 7..8);
    assert_eq!(drain(&log, &mut cursor), (vec![7], Some(Gap::Truncated)));
}

#[test]
fn a_follower_sees_each_line_of_racing_writers_once_through_rotation() {
    let dir = tempfile::tempdir().unwrap();
    let log = &log_in(&dir, 110_000);
    let (mut seen, mut cursor) = (Vec::new(), 0);
    thread::scope(|scope| {
        let writers = [0, 1000, 2000, 3000].map(|n| scope.spawn(move || append(log, n..n + 1000)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            seen.extend(drain(log, &mut cursor).0);
        }
    });
    seen.extend(drain(log, &mut cursor).0);
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..4000));
    assert!(!segment::rotated(&log.path).unwrap().is_empty());
}

#[test]
fn since_takes_ages_dates_and_times() {
    let now: Time = "2026-03-02T12:00:00Z".parse().unwrap();
    let read = |text| Filter::parse_since(text, now).map(|time| time.to_string());
    for (text, expected) in [
        ("90s", "2026-03-02T11:58:30Z"),
        ("1d", "2026-03-01T12:00:00Z"),
        ("2026-01-31", "2026-01-31T00:00:00Z"),
        ("2026-01-31T09:30:00", "2026-01-31T09:30:00Z"),
        ("2026-01-31T09:30:00+01:00", "2026-01-31T08:30:00Z"),
    ] {
        assert_eq!(read(text).unwrap(), expected);
    }
    assert!(read("yesterday").unwrap_err().message.contains("15m"));
}

fn indexed(dir: &tempfile::TempDir, rotate_at: u64) -> EventLog {
    log_in(dir, rotate_at).indexed_in(dir.path().join("index"))
}

/// Each is about one of 100 items. Every seventh names two more, of which one may be the same.
fn append_about_items(log: &EventLog, numbers: std::ops::Range<u64>) {
    for n in numbers {
        let more = (n % 7 == 0).then(|| [format!("A#{}", n % 30), "a#11".to_owned()]);
        let event = Event::info("test.counted").with("work_item", format!("a#{}", n % 100));
        log.append("test", &[event.with("work_items", more).with("n", n)]).unwrap();
    }
}

/// Twice, since the first reading may make the index that the second uses.
#[track_caller]
fn assert_reads_as_without_index(log: &EventLog) {
    let plain = EventLog { index: None, ..log.clone() };
    let filter = Filter { work_items: vec!["a#11".into(), "A#12".into()], ..Filter::default() };
    let read = |log: &EventLog, limit| {
        let batch = log.latest(&filter, limit).unwrap();
        (Vec::from_iter(batch.records.iter().map(|(it, after)| (it.line(), *after))), batch.cursor)
    };
    for limit in [0, 5] {
        let expected = read(&plain, limit);
        assert!(expected.0.len() >= 5);
        assert_eq!([read(log, limit), read(log, limit)], [expected.clone(), expected]);
    }
}

#[test]
fn the_index_follows_the_log_as_it_grows_and_rotates() {
    let dir = tempfile::tempdir().unwrap();
    let log = indexed(&dir, 150_000);
    for step in 0..15 {
        append_about_items(&log, step * 450..(step + 1) * 450);
        append_raw(&log, br#"{"work_item":"a#11","torn"#);
        assert_reads_as_without_index(&log);
    }
    assert!(log.start().unwrap() > 0, "the first file is gone");
    let indexes = file::list(&dir.path().join("index")).unwrap();
    assert!(indexes.len() >= ROTATED_FILES_KEPT && !indexes.contains(&"0".into()), "{indexes:?}");
}

#[test]
fn no_edit_of_the_log_or_of_its_index_changes_an_answer() {
    let dir = tempfile::tempdir().unwrap();
    let (log, index) = (indexed(&dir, u64::MAX), dir.path().join("index/0"));
    append_about_items(&log, 0..1000);
    assert_reads_as_without_index(&log);

    let log_edits: [fn(&str) -> String; 3] = [
        |text| text.replacen("a#55", "a#12", 3),
        |text| text.split_once('\n').unwrap().1.to_owned(),
        |text| text[..text.len() * 3 / 4].to_owned(),
    ];
    for edit in log_edits {
        fs::write(&log.path, edit(&fs::read_to_string(&log.path).unwrap())).unwrap();
        append_about_items(&log, 11..12);
        assert_reads_as_without_index(&log);
    }

    let sound = fs::read(&index).unwrap();
    let header = sound.iter().position(|byte| *byte == b'\n').unwrap() + 1;
    let zeroed = [&sound[..header], &vec![0; sound.len() - header]].concat();
    let newer = [br#"{"version":2"#, &sound[12..]].concat();
    for damaged in [&sound[..sound.len() / 2], &zeroed, &newer, b""] {
        fs::write(&index, damaged).unwrap();
        assert_reads_as_without_index(&log);
        assert_eq!(fs::read(&index).unwrap(), sound);
    }
}

#[test]
fn a_rotated_file_is_known_by_its_stamp_until_it_is_edited() {
    let dir = tempfile::tempdir().unwrap();
    let log = indexed(&dir, 100_000);
    append_about_items(&log, 0..1000);
    let settle = || {
        while segment::rotated(&log.path).unwrap()[0].final_stamp().is_none() {
            thread::sleep(std::time::Duration::from_millis(50));
        }
    };
    settle();
    assert_reads_as_without_index(&log);
    let written = || fs::metadata(dir.path().join("index/0")).unwrap().modified().unwrap();
    let before = written();
    assert_reads_as_without_index(&log);
    assert_eq!(written(), before);

    let rotated = segment::rotated_path(&log.path, 0);
    fs::write(&rotated, fs::read_to_string(&rotated).unwrap().replace("a#55", "a#12")).unwrap();
    settle();
    assert_reads_as_without_index(&log);
}
