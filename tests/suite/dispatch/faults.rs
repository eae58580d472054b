//! Nothing lost, repeated, misdelivered or reordered, however the ingresses die.
//!
//! `THE_LOOP_FAULT_COMMENTS` and `THE_LOOP_FAULT_SEED` choose the run; `make faults` is the long one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::*;
use crate::support::gitea::Gitea;

const RANDOM: &str = "at random";
const RECEIVER_STEPS: [&str; 7] =
    ["received", "committed", "acknowledged", "pasted", "submitted", "recorded", RANDOM];
const POLLER_STEPS: [&str; 6] =
    ["received", "committed", "pasted", "submitted", "recorded", RANDOM];

/// An ingress that is started again whenever it dies, each time doomed at the next step.
struct Victim {
    binary: &'static str,
    steps: &'static [&'static str],
    lives: usize,
    process: Process,
    /// When it is killed from outside, if its step has not come by then.
    deadline: Instant,
}

impl Victim {
    fn new(
        w: &World,
        binary: &'static str,
        steps: &'static [&'static str],
        lives: usize,
        dice: &mut Dice,
    ) -> Self {
        let step = steps[lives % steps.len()];
        let process = Process::spawn(
            w.command(binary).env("THE_LOOP_CRASH_AT", format!("{step}:{}", 1 + dice.below(3))),
        );
        let life = if step == RANDOM { 100 + dice.below(900) } else { 4000 };
        Self {
            binary,
            steps,
            lives,
            process,
            deadline: Instant::now() + Duration::from_millis(life),
        }
    }

    fn tend(
        &mut self,
        w: &World,
        dice: &mut Dice,
        deaths: &mut BTreeMap<&str, u32>,
        grace: Duration,
    ) {
        let step = self.steps[self.lives % self.steps.len()];
        let grace = if step == RANDOM { Duration::ZERO } else { grace };
        let cause = if !self.process.is_running() {
            assert_ne!(step, RANDOM, "{} died by itself:\n{}", self.binary, self.process.log());
            self.process.wait().exits(KILLED);
            step
        } else if Instant::now() >= self.deadline + grace {
            self.process.kill();
            RANDOM
        } else {
            return;
        };
        *deaths.entry(cause).or_default() += 1;
        *self = Self::new(w, self.binary, self.steps, self.lives + 1, dice);
    }
}

/// So that only the kills stand in a comment's way.
const UNHINDERED: &str = "routing: {breaker: {maxDeliveries: 100000}, reactions: {enabled: false}}";

/// Has `comment` write to the started `items`, by index, while both ingresses keep dying. Each agent
/// must get its own comments, once and in order. Gives their number, which is `usual` or more.
fn comment_while_killing(
    w: &World,
    items: &[String],
    receiver_steps: &'static [&'static str],
    usual: u64,
    comment: impl Fn(usize, &str),
) -> u64 {
    let (wanted, seed) =
        (setting("THE_LOOP_FAULT_COMMENTS", usual), setting("THE_LOOP_FAULT_SEED", 1));
    let mut dice = Dice::new(seed);
    w.cli(&["stop"]).ok();

    let mut victims = [("the-loop-gh-webhook", receiver_steps), ("the-loop-poller", &POLLER_STEPS)]
        .map(|(binary, steps)| Victim::new(w, binary, steps, 0, &mut dice));
    let mut deaths = BTreeMap::new();
    let mut written: Vec<Vec<u64>> = vec![Vec::new(); items.len()];
    let mut count = 0;
    while count < wanted || deaths.len() < receiver_steps.len() {
        assert!(count < wanted + 2000, "some step was never reached: {deaths:?}");
        let index = dice.below(items.len() as u64) as usize;
        comment(index, &format!("note<{count}>"));
        written[index].push(count);
        count += 1;
        // The pace of the load, not a wait for anything.
        std::thread::sleep(Duration::from_millis(dice.below(80)));
        // While a step is still missing, lives get longer, so that a slow machine reaches it too.
        let grace = Duration::from_millis(40 * count.saturating_sub(wanted));
        victims.iter_mut().for_each(|victim| victim.tend(w, &mut dice, &mut deaths, grace));
    }
    drop(victims);
    w.start();
    wait_for("every note", || w.agent.count("note<") >= count as usize);
    wait_for("the inbox to empty", || inbox(w).is_empty());

    for (item, written) in items.iter().zip(&written) {
        let prompts = w.agent.prompts_for(item);
        let notes = prompts.iter().flat_map(|prompt| prompt.text.split("note<").skip(1));
        let taken: Vec<u64> =
            notes.map(|rest| rest.split('>').next().unwrap().parse().unwrap()).collect();
        assert_eq!(&taken, written, "{item}, seed {seed}");
    }
    assert_eq!(w.agent.starts().len(), items.len(), "no agent ended");
    println!("{count} comments; deaths: {deaths:?}");
    count
}

#[test]
fn killing_the_ingresses_at_every_step_loses_repeats_and_misplaces_nothing() {
    let w = running(By::Both, UNHINDERED);
    let items: Vec<Item> = (0..8).map(|_| started(&w)).collect();
    let names: Vec<String> = items.iter().map(Item::to_string).collect();
    let count = comment_while_killing(&w, &names, &RECEIVER_STEPS, 200, |index, words| {
        w.github.comment(&items[index], "alice", words);
    });
    let acknowledged = w
        .github
        .deliveries()
        .iter()
        .filter(|sent| {
            sent.state == "acknowledged"
                && sent.text.as_ref().is_some_and(|text| text.starts_with("note<"))
        })
        .count();
    assert!(acknowledged > 0 && acknowledged < count as usize, "both ingresses had a part");
    println!("{acknowledged} acknowledged by webhook");
}

#[test]
fn killing_the_ingresses_does_no_more_harm_on_gitea() {
    in_sandbox(|| {
        let gitea = Gitea::start();
        let w = gitea.world(crate::gitea::ON_LABEL);
        w.configure(UNHINDERED);
        w.configure(RECEIVER);
        gitea.send_webhooks(&w.webhook_url());
        w.start();
        let items = [(); 3].map(|()| crate::gitea::started(&w, &gitea));
        let names = items.map(|item| gitea.name(item));
        // A hook of Gitea's only has the receiver poll.
        comment_while_killing(&w, &names, &POLLER_STEPS, 50, |index, words| {
            gitea.comment(items[index], "alice", words);
        });
    });
}

#[test]
fn a_spawn_that_is_cut_short_starts_one_agent_with_one_prompt() {
    let w = World::new();
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "the-loop start just once");
    let died = run(w.command("the-loop-poller").arg("--once").env("THE_LOOP_CRASH_AT", "launched"));
    died.exits(KILLED);
    w.start();
    say(&w, &item, "and this");
    assert_eq!((w.agent.starts().len(), w.agent.count("just once")), (1, 1));
}

#[test]
fn webhooks_that_are_missing_late_or_repeated_change_neither_count_nor_order() {
    let w = running(By::Webhook, "routing: {announce: {enabled: false}}");
    let item = started(&w);
    w.github.set_webhook_mode("hold");
    (1..=3).for_each(|n| drop(w.github.comment(&item, "alice", &format!("step-{n}"))));
    let held: Vec<_> =
        w.github.deliveries().into_iter().filter(|sent| sent.state == "held").collect();
    w.github.deliver([&held[2]]);
    w.agent.wait_for_prompt("step-3");
    w.github.deliver([&held[0], &held[2]]);
    w.github.set_webhook_mode("send");
    say(&w, &item, "step-4");

    let all: String = w.agent.prompts().into_iter().map(|prompt| prompt.text).collect();
    let order: Vec<&str> = all.split("step-").skip(1).map(|rest| &rest[..1]).collect();
    assert_eq!(order, ["1", "2", "3", "4"]);
}

#[test]
fn a_comment_that_overtakes_the_start_is_still_heard() {
    let w = running(By::Webhook, "");
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "from before");
    wait_for("the webhooks", || w.github.webhooks_settled());
    w.github.set_webhook_mode("hold");
    w.github.comment(&item, "alice", "the-loop start");
    w.github.set_webhook_mode("send");
    w.github.comment(&item, "alice", "the overtaker");
    wait_for("both to be turned away", || {
        w.events("dispatch.dropped")
            .iter()
            .filter(|event| event["gh_event"] == "issue_comment")
            .count()
            == 2
    });
    w.github.deliver(w.github.deliveries().iter().filter(|sent| sent.state == "held"));

    w.agent.wait_for_prompt("the overtaker");
    assert_eq!((w.agent.count("from before"), w.agent.count("the overtaker")), (1, 1));
}
