use std::time::Duration;

use super::lane::{Lane, ROUTING};
use crate::core::decide::Effect;
use crate::model::{Activity, Kind, Origin, Outcome, Outgoing, System};

impl Lane {
    fn started(mut self) -> Self {
        assert_eq!(self.said("alice", "the-loop start instance:here"), "started");
        self
    }

    /// What became of the activity, in a word or two.
    fn on(&mut self, activity: Activity) -> String {
        let (was_live, before) = (self.item.is_live(), self.effects.len());
        let outcome = self.take(activity);
        let is_reply = |(_, effect): &(_, Effect)| {
            matches!(effect, Effect::Post { outgoing: Outgoing::Comment { .. }, .. })
        };
        match outcome {
            Outcome::Queued(_) if was_live => "queued".into(),
            Outcome::Queued(_) => "started".into(),
            Outcome::Dropped(reason) => reason.to_string(),
            Outcome::Refused(why) if self.effects[before..].iter().any(is_reply) => {
                format!("refuse {}", why.code())
            }
            Outcome::Refused(why) => format!("silently {}", why.code()),
            done => done.to_string(),
        }
    }

    fn said(&mut self, actor: &str, body: &str) -> String {
        self.on(self.comment(actor, body))
    }
}

fn lane() -> Lane {
    Lane::new(&format!("{ROUTING}\ninstance: {{name: here}}"))
}

#[test]
fn authorization_ignores_letter_case_and_fails_closed() {
    let start = |actor| lane().comment(actor, "the-loop start");
    assert_eq!(lane().on(start("aLICE")), "started");
    let in_chat = Activity { origin: Origin::Chat, ..start("").by(System::Slack.person("alice")) };
    let nobody = Activity { actor: None, ..start("") };
    for stranger in [start("mallory"), start(""), start("U1"), nobody, in_chat] {
        assert_eq!(lane().on(stranger), "unauthorized-actor");
    }
    assert_eq!(Lane::new("routing: {enabled: true}").on(start("alice")), "unauthorized-actor");
    let disabled = "routing: {authorizedUsers: [alice]}";
    assert_eq!(Lane::new(disabled).on(start("alice")), "routing-disabled");
}

#[test]
fn a_collaborator_talks_but_neither_commands_nor_spawns() {
    let mut idle = lane();
    assert_eq!(idle.said("alice", "the-loop add-collaborator @carol"), "granted");
    assert_eq!(idle.said("Carol", "hello"), "collaborator-no-spawn");
    let mut live = idle.started();
    assert_eq!(live.said("carol", "hello"), "queued");
    assert_eq!(live.said("carol", "the-loop stop"), "silently unauthorized-actor");
}

#[test]
fn a_name_that_is_hidden_or_cited_is_neither_granted_nor_addressed() {
    let mut live = lane().started();
    let grant = "the-loop add-collaborator @carol <!-- @mallory -->";
    assert_eq!(live.said("alice", grant), "granted");
    assert!(live.said("alice", "the-loop add-collaborator\n> @mallory asks").starts_with("refuse"));
    assert_eq!(live.said("carol", "hello"), "queued");
    assert_eq!(live.said("mallory", "hello"), "unauthorized-actor");
    assert_eq!(live.said("alice", "the-loop pause\n```\ninstance:there\n```"), "paused");
}

#[test]
fn what_happened_before_the_last_command_is_void() {
    let mut live = lane().started();
    live.now = live.now - Duration::from_secs(5);
    assert_eq!(live.said("alice", "the-loop stop"), "refuse superseded");
    assert_eq!(live.on(live.happened("alice", Kind::Closed { merged: false })), "superseded");
    assert_eq!(live.said("alice", "late, but still heard"), "queued");
}

#[test]
fn a_label_starts_work_only_when_the_config_says_so_and_an_authorized_person_set_it() {
    let unasked =
        ROUTING.replace("enabled: true", "enabled: true, control: {requireStartCommand: false}");
    let labelled_by = |yaml: &str, actor| {
        Lane::new(yaml).on(lane().happened(actor, Kind::Labeled(Default::default())))
    };
    assert_eq!(labelled_by(ROUTING, "alice"), "awaiting-start");
    assert_eq!(labelled_by(&unasked, "alice"), "started");
    assert_eq!(labelled_by(&unasked, "mallory"), "awaiting-start");
}

#[test]
fn scope_modes_decide_which_new_items_are_taken() {
    let scoped = |mode: &str| {
        Lane::new(&format!("{ROUTING}\ninstance: {{name: here, scope: {{mode: {mode}}}}}"))
    };
    for (mode, address, expected) in [
        ("open", "", "started"),
        ("open", "instance:there", "silently addressed-elsewhere"),
        ("open", "instance:here instance:there", "silently ambiguous-address"),
        ("addressed", "", "silently unaddressed"),
        ("addressed", "Instance:HERE.", "started"),
        ("locked", "instance:here", "silently instance-locked"),
    ] {
        let outcome = scoped(mode).said("alice", &format!("the-loop start {address}"));
        assert_eq!(outcome, expected, "{mode} {address}");
    }
    let mut locked = Lane { item: lane().started().item, ..scoped("locked") };
    assert_eq!(locked.said("alice", "the-loop pause"), "paused");
}

#[test]
fn a_close_stands_although_a_pause_came_after_it() {
    let mut live = lane().started();
    let close = live.happened("alice", Kind::Closed { merged: false });
    live.tick();
    assert_eq!(live.said("alice", "the-loop pause"), "paused");
    assert_eq!(live.on(close), "closed");
}
