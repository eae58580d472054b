use std::fs;
use std::time::Duration;

use rusqlite::Connection;

use super::*;
use crate::model::{
    Activity, Comment, Done, ItemRef, Kind, Origin, Outcome, Outgoing, Reactable, RowState, System,
    Target, Time, Wait,
};
use crate::store::file;

fn item() -> ItemRef {
    "octo/app#1".parse().unwrap()
}

fn comment(id: u64, at: Time) -> Activity {
    let kind = Kind::Comment(Comment { id: System::GitHub.comment(id), ..Comment::default() });
    Activity { at, ..Activity::keyed(format!("c{id}"), item(), Origin::Poll, kind) }
}

fn scratch() -> (tempfile::TempDir, Db) {
    let dir = tempfile::tempdir().unwrap();
    let db = Db::new(dir.path().join("inbox.db"));
    (dir, db)
}

#[test]
fn reading_creates_nothing() {
    let (dir, db) = scratch();
    assert!(db.summary().unwrap().is_empty());
    assert!(file::list(dir.path()).unwrap().is_empty());
}

#[test]
fn a_key_is_taken_once_and_rows_come_in_the_order_they_happened() {
    let (_dir, db) = scratch();
    let now = Time::now();
    let ids = db.accept(&[comment(9, now), comment(8, now), comment(9, now)], &[]).unwrap();
    assert_eq!(ids, [Some(1), Some(2), None]);
    let shouted: Target = "OCTO/APP#1".parse().unwrap();
    let keys: Vec<String> =
        db.undecided(&shouted, 10).unwrap().into_iter().map(|row| row.activity.key).collect();
    assert_eq!(keys, ["c8", "c9"]);
}

#[test]
fn a_close_and_a_reopening_of_one_second_keep_their_order() {
    let (closed, now) = (Kind::Closed { merged: false }, Time::now());
    for kinds in [[closed.clone(), Kind::Reopened], [Kind::Reopened, closed.clone()]] {
        let (_dir, db) = scratch();
        for (kind, key) in kinds.into_iter().zip(["first", "second"]) {
            let activity = Activity::keyed(key.to_owned(), item(), Origin::Webhook, kind);
            db.accept(&[Activity { at: now, ..activity }], &[]).unwrap();
        }
        let rows = db.undecided(&item().into(), 10).unwrap();
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row.activity.key)), ["first", "second"]);
    }
}

#[test]
fn pruning_forgets_rows_and_keys_but_admits_no_replay() {
    let (_dir, db) = scratch();
    let now = Time::now();
    let long_ago = now - Duration::from_secs(40 * 86_400);
    let activities: Vec<Activity> =
        (0..2100).map(|id| comment(id, if id < 50 { long_ago } else { now })).collect();
    db.accept(&activities, &[]).unwrap();
    let mut rows = db.rows(None, false, 5000).unwrap();
    rows.iter_mut().skip(1).for_each(|row| row.finish(Outcome::Done(Done::Delivered)));
    db.save(&rows).unwrap();
    db.prune(now).unwrap();

    assert_eq!(db.rows(None, true, 5000).unwrap().len(), 2001);
    assert_eq!(db.rows(None, false, 5000).unwrap()[0].id, 1, "an unfinished row is never pruned");
    assert!(db.accept(&activities, &[]).unwrap().iter().all(Option::is_none));
    let unseen = comment(9000, long_ago + Duration::from_secs(1));
    assert!(db.accept(&[unseen], &[]).unwrap()[0].is_some());
    let found_labelled =
        Activity { kind: Kind::Labeled(Default::default()), ..comment(9001, long_ago) };
    assert!(db.accept(&[found_labelled], &[]).unwrap()[0].is_some());
    assert_eq!(db.outcomes().unwrap(), [("delivered".to_owned(), 2099)]);
}

#[test]
fn a_failing_comment_holds_back_only_its_own_item() {
    let (_dir, db) = scratch();
    let say = |number| Outgoing::Comment { item: item().repo.item(number), body: String::new() };
    db.post(
        "react",
        &Outgoing::Reaction { item: item(), on: Reactable::Item, content: "eyes".into() },
    )
    .unwrap();
    for (key, number) in [("a", 1), ("b", 1), ("c", 2), ("c", 2)] {
        db.post(key, &say(number)).unwrap();
    }
    let now = Time::now();
    let first = db.next_post(Destination::Tracker(item().system()), now, true).unwrap().unwrap();
    db.postpone_post(&first, now + Duration::from_secs(60), "502").unwrap();
    let mut sent = vec![];
    while let Some(post) = db.next_post(Destination::Tracker(item().system()), now, true).unwrap() {
        db.remove_post(&post).unwrap();
        sent.push(post.key);
    }
    assert_eq!((first.key.as_str(), sent), ("a", vec!["c".to_owned(), "react".to_owned()]));
    assert_eq!(db.outbox_summary().unwrap().error, "502");
}

#[test]
fn the_status_of_an_item_at_work_overtakes_that_of_a_queued_one() {
    let (_dir, db) = scratch();
    db.accept(&[comment(1, Time::now())], &[]).unwrap();
    let mut rows = db.undecided(&item().into(), 1).unwrap();
    rows[0].hold(RowState::Waiting, Wait::Place);
    db.save(&rows).unwrap();
    let at_work = item().repo.item(2);
    for item in [item(), at_work.clone()] {
        db.post("", &Outgoing::Status { item }).unwrap();
    }
    let next = db.next_post(Destination::Tracker(item().system()), Time::now(), true).unwrap();
    assert_eq!(next.unwrap().outgoing.item(), Some(&at_work));
}

#[test]
fn the_line_leaves_out_only_those_who_know_that_they_wait_where_it_is_full() {
    let (_dir, db) = scratch();
    let waiting =
        [("octo/app#1", true), ("octo/app#2", true), ("octo/app#3", false), ("octo/app2#1", true)];
    for (id, (name, was_told)) in (1..).zip(waiting) {
        let target: ItemRef = name.parse().unwrap();
        let kind = comment(id, Time::now()).kind;
        db.accept(&[Activity::keyed(name.into(), target.clone(), Origin::Poll, kind)], &[])
            .unwrap();
        let mut rows = db.undecided(&(&target).into(), 1).unwrap();
        rows[0].session = Some(target.into());
        rows[0].hold(RowState::Waiting, if was_told { Wait::Place } else { Wait::Turn });
        db.save(&rows).unwrap();
    }
    let ids = |full| Vec::from_iter(db.line(&[], &full).unwrap().iter().map(|it| it.first_id));
    let (repos, second) = (vec![item().repo], "Octo/App#2".parse().unwrap());
    assert_eq!(ids(Full::default()), [1, 2, 3, 4]);
    assert_eq!(ids(Full { repos: repos.clone(), ..Full::default() }), [3, 4]);
    assert_eq!(ids(Full { repos, except: vec![&second], ..Full::default() }), [2, 3, 4]);
    assert_eq!(ids(Full { is_everywhere: true, ..Full::default() }), [3]);
}

#[test]
fn items_are_found_by_any_of_their_marks() {
    let (_dir, db) = scratch();
    let sql = "INSERT INTO items (item, marks, value) VALUES ('github:octo/app#' || ?1, ?1, ?1)";
    let store =
        |tx: &rusqlite::Transaction| (1..=12).try_for_each(|n| tx.execute(sql, [n]).map(drop));
    db.write(connection::Durability::Process, store).unwrap();
    assert_eq!(db.marked_items::<u32>(1).unwrap(), [1, 3, 5, 7, 9, 11]);
    assert_eq!(db.marked_items::<u32>(8 | 16).unwrap(), [8, 9, 10, 11, 12]);
    assert!(!db.has_marked(16).unwrap());
}

#[test]
fn a_damaged_database_is_named_by_readers_and_set_aside_by_writers() {
    let (dir, db) = scratch();
    let garbage = "not a database ".repeat(100);
    fs::write(&db.path, &garbage).unwrap();
    assert!(db.summary().unwrap_err().message.contains("damaged"));
    db.accept(&[comment(1, Time::now())], &[]).unwrap();
    let kept =
        file::list(dir.path()).unwrap().into_iter().find(|name| name.contains(file::SET_ASIDE));
    assert_eq!(fs::read_to_string(dir.path().join(kept.unwrap())).unwrap(), garbage);
}

#[test]
fn a_database_from_a_newer_release_is_refused_and_left_alone() {
    let (dir, db) = scratch();
    Connection::open(&db.path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    assert!(db.prepare().unwrap_err().message.contains("newer the-loop"));
    assert_eq!(file::list(dir.path()).unwrap(), ["inbox.db"]);
}

#[test]
fn a_database_from_before_usage_reads_as_empty_of_it_and_keeps_what_it_has() {
    let (_dir, db) = scratch();
    let old = Connection::open(&db.path).unwrap();
    let rest = "INSERT INTO entries VALUES ('space', 'key', '7'); PRAGMA user_version = 2";
    old.execute_batch(&[include_str!("v1.sql"), include_str!("v2.sql"), rest].join("\n")).unwrap();
    drop(old);
    let version = || migrate::version(&Connection::open(&db.path).unwrap()).unwrap();

    assert!(db.turns_since(Time::default()).unwrap().is_empty());
    assert_eq!(version(), 2);
    db.prepare().unwrap();
    assert_eq!(version(), migrate::VERSION);
    assert!(db.turns_of(&item().into()).unwrap().is_empty());
    assert_eq!(db.get("space", "key").unwrap(), Some(7));
}

#[test]
fn a_post_that_waited_in_a_database_from_before_clusters_is_still_sent() {
    let (_dir, db) = scratch();
    let steps = [include_str!("v1.sql"), include_str!("v2.sql"), include_str!("v3.sql")];
    let post = r#"INSERT INTO outbox (key, lane, outgoing, due_at, accepted_at) VALUES ('key', 'lane',
                  '{"type": "comment", "item": "github:octo/app#1", "body": "Hello"}', 0, 0);
                  PRAGMA user_version = 3"#;
    Connection::open(&db.path).unwrap().execute_batch(&(steps.concat() + post)).unwrap();

    db.prepare().unwrap();
    let found = db.next_post(Destination::Tracker(item().system()), Time::now(), true).unwrap();
    assert_eq!(found.map(|post| (post.key, post.owner)), Some(("key".to_owned(), None)));
    assert!(!db.was_in_cluster().unwrap());
}
