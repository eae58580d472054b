use std::path::Path;
use std::time::Duration;

use super::*;
use crate::config::ConfigSource;
use crate::model::{Comment, Subject, System, Time};
use crate::store::records::{Collaborator, Control, Record};

const ROUTING: &str = "routing: {enabled: true, spawnOnUnmatched: labeled, authorizedUsers: [{github: Alice, slack: U1}]}";

struct Case {
    config: Config,
    record: ItemRecord,
    session: SessionRecord,
}

fn item() -> ItemRef {
    "octo/app#1".parse().unwrap()
}

fn case(yaml: &str) -> Case {
    let source = ConfigSource::named(Path::new("/nowhere/cli-config.yaml")).unwrap();
    let yaml = format!("repositories: [octo/app]\n{yaml}");
    let config = Config::from_bytes(&source, Some(yaml.as_bytes())).unwrap();
    Case { config, record: ItemRecord::blank(&item()), session: SessionRecord::blank(&item()) }
}

fn happened(actor: &str, kind: Kind) -> Activity {
    let subject = Subject { labels: vec!["the-loop: auto-execute".into()], ..Subject::default() };
    Activity {
        subject: Some(subject),
        ..Activity::local(item(), Origin::Webhook, kind).by(System::GitHub.person(actor))
    }
}

fn comment(actor: &str, body: &str) -> Activity {
    happened(actor, Kind::Comment(Comment { body: body.into(), ..Comment::default() }))
}

impl Case {
    fn started(mut self) -> Self {
        self.record.lifecycle.get_or_insert_default().started_at = Some(Time::now());
        self.record.control = Some(Control {
            command: "start".into(),
            requested_at: Time::now(),
            ..Control::default()
        });
        self
    }

    /// The decision in a word or two.
    fn on(&self, activity: &Activity) -> String {
        match decide(
            &Facts { config: &self.config, record: &self.record, session: &self.session },
            activity,
        ) {
            Decision::Block(reason) | Decision::Ignore(reason) => reason.to_owned(),
            Decision::Refuse { reason, why, .. } if why.is_empty() => format!("silently {reason}"),
            Decision::Refuse { reason, .. } => format!("refuse {reason}"),
            Decision::Obey(command) => format!("obey {}", command.word),
            other => format!("{other:?}"),
        }
    }
}

#[test]
fn authorization_ignores_letter_case_and_fails_closed() {
    let start = |actor| comment(actor, "the-loop start");
    assert_eq!(case(ROUTING).on(&start("aLICE")), "obey start");
    for stranger in
        [start("mallory"), start(""), start("U1"), Activity { actor: None, ..start("") }]
    {
        assert_eq!(case(ROUTING).on(&stranger), "unauthorized-actor");
    }
    assert_eq!(
        case(ROUTING).on(&Activity { origin: Origin::Chat, ..start("alice") }),
        "unauthorized-actor"
    );
    assert_eq!(case("routing: {enabled: true}").on(&start("alice")), "unauthorized-actor");
    assert_eq!(case("routing: {authorizedUsers: [alice]}").on(&start("alice")), "routing-disabled");
}

#[test]
fn a_collaborator_talks_but_neither_commands_nor_spawns() {
    let mut idle = case(ROUTING);
    let carol = Collaborator { login: "carol".into(), ..Collaborator::default() };
    idle.record.collaborators.get_or_insert_default().users.push(carol);
    assert_eq!(idle.on(&comment("Carol", "hello")), "collaborator-no-spawn");
    let live = idle.started();
    assert_eq!(live.on(&comment("carol", "hello")), "Deliver { authorized: false }");
    assert_eq!(live.on(&comment("carol", "the-loop stop")), "silently unauthorized-actor");
}

#[test]
fn what_happened_before_the_last_command_is_void() {
    let live = case(ROUTING).started();
    let earlier = |activity| Activity { at: Time::now() - Duration::from_secs(5), ..activity };
    assert_eq!(live.on(&earlier(comment("alice", "the-loop stop"))), "refuse superseded");
    assert_eq!(live.on(&earlier(happened("alice", Kind::Closed { merged: false }))), "superseded");
    assert_eq!(
        live.on(&earlier(comment("alice", "late, but still heard"))),
        "Deliver { authorized: true }"
    );
}

#[test]
fn a_label_starts_work_only_when_the_config_says_so_and_an_authorized_person_set_it() {
    let unasked = case(
        &ROUTING.replace("enabled: true", "enabled: true, control: {requireStartCommand: false}"),
    );
    assert_eq!(case(ROUTING).on(&happened("alice", Kind::Labeled)), "awaiting-start");
    assert_eq!(unasked.on(&happened("alice", Kind::Labeled)), "obey start");
    assert_eq!(unasked.on(&happened("mallory", Kind::Labeled)), "awaiting-start");
}

#[test]
fn scope_modes_decide_which_new_items_are_taken() {
    let scoped =
        |mode: &str| case(&format!("{ROUTING}\ninstance: {{name: here, scope: {{mode: {mode}}}}}"));
    for (mode, address, expected) in [
        ("open", "", "obey start"),
        ("open", "instance:there", "silently addressed-elsewhere"),
        ("open", "instance:here instance:there", "silently ambiguous-address"),
        ("addressed", "", "silently unaddressed"),
        ("addressed", "Instance:HERE.", "obey start"),
        ("locked", "instance:here", "silently instance-locked"),
    ] {
        assert_eq!(
            scoped(mode).on(&comment("alice", &format!("the-loop start {address}"))),
            expected,
            "{mode} {address}"
        );
    }
    assert_eq!(scoped("locked").started().on(&comment("alice", "the-loop pause")), "obey pause");
}

#[test]
fn a_close_stands_although_a_pause_came_after_it() {
    let mut paused = case(ROUTING).started();
    let control = paused.record.control.as_mut().unwrap();
    (control.command, control.requested_at) =
        ("pause".into(), Time::now() + Duration::from_secs(60));
    let close = happened("alice", Kind::Closed { merged: false });
    assert_eq!(paused.on(&close), "Close { merged: false, authorized: true }");
}
