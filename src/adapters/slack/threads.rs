//! Finds whose thread a message is in, and opens new ones.

use super::adapter::Slack;
use super::cursors;
use super::wire::Message;
use crate::model::{Binding, Event, Result, System, Target, Thread, Time};
use crate::ports::channel::Threads;

#[derive(Clone, Copy)]
pub enum OpenedBy {
    /// The start of a session.
    Start,
    /// Any other notice.
    Event,
    /// A request for a new issue.
    Kickoff,
}

impl OpenedBy {
    fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Event => "event",
            Self::Kickoff => "kickoff",
        }
    }
}

/// Whose thread the message is in.
pub fn owner(threads: &dyn Threads, message: &Message) -> Result<Option<Target>> {
    let holds_it = |Binding { thread, .. }: &Binding| {
        thread.channel == message.channel && thread.root == message.root()
    };
    Ok(threads.bindings(System::Slack)?.into_iter().find(holds_it).map(|found| found.target))
}

/// Makes the message `root` the head of the target's thread.
pub fn bind(
    slack: &Slack,
    threads: &dyn Threads,
    target: &Target,
    (channel, root): (&str, &str),
    opened_by: OpenedBy,
) -> Result<Thread> {
    // A link is a convenience, so a thread is bound without one if Slack won't say where it lives.
    let workspace = slack.identity().ok().filter(|known| !known.url.is_empty());
    let permalink = workspace.map(|known| {
        let (site, id) = (known.url.trim_end_matches('/'), root.replace('.', ""));
        format!("{site}/archives/{channel}/p{id}")
    });
    let thread = Thread {
        channel: channel.to_owned(),
        root: root.to_owned(),
        opened: Time::now().to_string(),
        origin: opened_by.name().to_owned(),
        permalink: permalink.unwrap_or_default(),
    };
    cursors::begin_at_root(slack, &thread)?;
    threads.bind(System::Slack, target, &thread)?;
    let opened = Event::info("channel.thread_opened").item(target);
    slack.store().emit(opened.with("channel", channel).with("thread", root));
    Ok(thread)
}
