//! What must hold after any faults, judged by the agents' own logs and by the tickets.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;

use crate::support::cluster::Cluster;
use crate::support::github::{BOT, Item};
use crate::support::wait_for;

/// As `routing.promptTemplate` it wraps each message, but not the history that a briefing quotes.
pub const TEMPLATE: &str = "<message>\n$payload_excerpt\n</message>";
const REPEAT: &str = "This may be a repeat:";
const BRIEFING: &str = "You take over from another agent";
/// The seconds for which an agent may outlive a thaw, until the guard has looked at the clock.
const THAW: f64 = 3.0;

pub struct Freeze {
    pub member: String,
    pub thawed_at: f64,
}

pub fn note(number: u64) -> String {
    format!("note<{number}>")
}

pub fn notes_in(text: &str) -> Vec<u64> {
    text.split("note<")
        .skip(1)
        .map(|rest| rest.split('>').next().unwrap().parse().unwrap())
        .collect()
}

/// The comments that a prompt delivers, each with whether it is marked as a possible repeat.
fn messages(prompt: &str) -> Vec<(u64, bool)> {
    let read = |message: &str| {
        let is_marked = message.trim_start().starts_with(REPEAT);
        notes_in(message).into_iter().map(move |number| (number, is_marked))
    };
    prompt.split("<message>").skip(1).flat_map(read).collect()
}

/// Those of these comments that no agent has had as a message.
pub fn missing(cluster: &Cluster, numbers: impl IntoIterator<Item = u64>) -> Vec<String> {
    let prompts = cluster.members.iter().flat_map(|member| member.agent.prompts());
    let had = BTreeSet::from_iter(prompts.flat_map(|it| messages(&it.text)).map(|it| it.0));
    numbers.into_iter().filter(|number| !had.contains(number)).map(note).collect()
}

/// The item's agents got only its own comments, and in order. Each move repeats one prompt at most,
/// with the mark. Gives the number of repeats.
pub fn once_and_in_order(cluster: &Cluster, item: &Item, written: &[u64]) -> usize {
    let prompts = cluster.prompts_for(item);
    let story = Vec::from_iter(prompts.iter().map(|(member, prompt)| {
        format!(
            "{:.2} {} {} {:?}",
            prompt.at,
            member.name,
            prompt.conversation,
            messages(&prompt.text)
        )
    }));
    let story = format!("{item} was given:\n{}", story.join("\n"));

    let (mut firsts, mut repeats) = (Vec::new(), 0);
    let mut last_in = BTreeMap::new();
    // For each successor's conversation, the earlier prompt that it may be given again.
    let mut repeated = BTreeMap::new();
    for (index, (_, prompt)) in prompts.iter().enumerate() {
        let conversation = &prompt.conversation;
        for (number, is_marked) in messages(&prompt.text) {
            let has_moved = *conversation != prompts[0].1.conversation;
            assert!(has_moved || !is_marked, "{number} is marked before any move. {story}");
            let Some(earlier) = last_in.insert(number, index) else {
                firsts.push(number);
                continue;
            };
            repeats += 1;
            let is_elsewhere = prompts[earlier].1.conversation != *conversation;
            assert!(is_elsewhere, "{number} is repeated without a move. {story}");
            assert!(is_marked, "{number} is repeated without the mark. {story}");
            let is_one = *repeated.entry(conversation).or_insert(earlier) == earlier;
            assert!(is_one, "{number} is of a second prompt that one move repeats. {story}");
        }
        if index > 0 && prompts[index - 1].1.conversation != *conversation {
            assert!(prompt.text.contains(BRIEFING), "{conversation} had no briefing. {story}");
        }
    }
    assert!(firsts.iter().all(|it| written.contains(it)), "{written:?} were written. {story}");
    assert!(firsts.is_sorted(), "out of order. {story}");
    repeats
}

/// No two of the item's agents on different machines lived at the same time.
pub fn one_worker_at_a_time(cluster: &Cluster, item: &Item, freezes: &[Freeze]) {
    let mut lives = Vec::new();
    for (member, start) in cluster.starts_for(item) {
        let (name, mut beats) = (&member.name, member.agent.heartbeats(&start));
        let thaws = freezes.iter().filter(|it| it.member == *name).map(|it| it.thawed_at);
        if let Some(thaw) = thaws.filter(|thaw| *thaw > start.at).reduce(f64::min) {
            let after = beats[beats.len() - 1] - thaw;
            assert!(after < THAW, "{item}: its agent on {name} outlived the thaw by {after:.1} s");
            let mut prompts = member.agent.prompts().into_iter();
            let late = prompts.find(|prompt| prompt.run == start.run && prompt.at > thaw);
            assert!(late.is_none(), "{name} gave a prompt after its thaw: {late:?}");
            beats.retain(|beat| *beat < thaw);
        }
        lives.push((name, start.at, beats[beats.len() - 1]));
    }
    for (index, (name, _, end)) in lives.iter().enumerate() {
        let rival = lives[index + 1..].iter().find(|(on, start, _)| on != name && start <= end);
        assert!(rival.is_none(), "{item} had agents on two machines at once: {lives:#?}");
    }
}

/// The ticket tells the item's way from worker to worker, without a gap, and has no comment twice.
/// Gives the number of moves.
pub fn each_move_is_told_once(cluster: &Cluster, item: &Item) -> usize {
    let starts = cluster.starts_for(item);
    let mut worked_on = Vec::from_iter(starts.iter().map(|(member, _)| member.name.as_str()));
    worked_on.dedup();
    let moved = Regex::new(r"This has moved from `([^`]+)` to `([^`]+)`").unwrap();
    let moves = wait_for(&format!("{item} to be told of its way over {worked_on:?}"), || {
        let comments = cluster.github.bot_comments(item);
        let moves = Vec::from_iter(comments.iter().filter_map(|body| moved.captures(body)));
        let mut way = vec![worked_on[0]];
        for told in &moves {
            assert_eq!(way.last(), Some(&&told[1]), "{item}: a move is missing, or is told twice");
            way.push(told.get(2).unwrap().as_str());
        }
        // An item at rest may pass a worker that never launches its agent.
        let mut way = way.iter();
        worked_on.iter().all(|name| way.any(|passed| passed == name)).then_some(moves.len())
    });

    cluster.github.status_comment(item);
    let hidden_id = Regex::new(r"<!-- the-loop:id \w+ -->").unwrap();
    let mut seen = BTreeSet::new();
    for comment in cluster.github.comments(item).iter().filter(|it| it.author == BOT) {
        let identity = hidden_id.find(&comment.body).map_or(&*comment.body, |id| id.as_str());
        assert!(seen.insert(identity.to_owned()), "twice on {item}: {}", comment.body);
    }
    moves
}
