//! Opens an issue from Slack, and gives it the thread in which it was asked for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::handler::{Handler, Outcome, Reason, UNAUTHORIZED, is_final};
use super::receipts;
use super::words::{self, Wanted, without_hidden_lines};
use crate::adapters::slack::blocks::{Button, Post};
use crate::adapters::slack::format::link;
use crate::adapters::slack::threads::{self, OpenedBy};
use crate::adapters::slack::wire::{Message, Press};
use crate::adapters::slack::{queue, render};
use crate::config::Grant;
use crate::model::{Error, Event, ItemRef, Repo, Result, Time, crash_point, marker, text};
use crate::ports::channel::Attempt;
use crate::store::Store;

/// Requests that wait for their author to pick a repository.
const DRAFTS: &str = "slack.drafts";
const DRAFT_LIFE: Duration = Duration::from_secs(86_400);
const LONGEST_TITLE: usize = 80;
/// How far GitHub's clock may be behind Slack's.
const CLOCK_SKEW: Duration = Duration::from_secs(600);
/// What a search for the issue and its creation may take together.
const CREATION_DEADLINE: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
struct Draft {
    author: String,
    text: String,
    at: Time,
}

impl Handler<'_> {
    pub(super) fn kickoff(&self, text: &str) -> Result<Outcome> {
        if let Some(refusal) = self.lacks(Grant::Create)? {
            return Ok(refusal);
        }
        let declared = &self.slack.config.repositories;
        let (candidates, text) = match words::repository(text, declared) {
            Wanted::Named(repos, rest) => (repos, rest),
            Wanted::Undeclared(name) => return Err(undeclared(name)),
            Wanted::Unnamed => {
                (self.default_repository().map_or(declared.clone(), |r| vec![r]), text)
            }
        };
        match &candidates[..] {
            _ if text.trim().is_empty() => Err(Error::invalid("Say what the issue is about.")),
            [] => {
                Err(Error::invalid("No repository is declared; set channels.slack.kickoff.repo."))
            }
            [repo] => self.open_issue(repo, text, &self.received.key()),
            several => self.ask_which(several, text),
        }
    }

    /// `kickoff.repo`, or else the only declared repository.
    pub(super) fn default_repository(&self) -> Option<Repo> {
        let config = &self.slack.config;
        match (&self.slack.settings().kickoff.repo, &config.repositories[..]) {
            (Some(name), _) => Repo::parse(name, config.hosts()).ok(),
            (None, [only]) => Some(only.clone()),
            (None, _) => None,
        }
    }

    fn ask_which(&self, repos: &[Repo], text: &str) -> Result<Outcome> {
        let names: Vec<String> = repos.iter().map(Repo::to_string).collect();
        let can_pick = render::offers(self.slack.settings(), Grant::Create);
        let Some(message) = self.received.message().filter(|_| can_pick) else {
            let choices = text::shorten(&names.join(":, "), 1000);
            return Err(Error::invalid(format!("Which repository? Begin with one of {choices}:")));
        };
        let draft =
            Draft { author: message.user.clone(), text: text.to_owned(), at: self.received.at() };
        let key = self.received.key();
        self.engine.db().put(DRAFTS, &key, &draft)?;
        let menu = Button::menu(render::PICK_REPOSITORY, "Repository", &names);
        let question = Post::new("Which repository is this for?").buttons(&key, vec![menu]);
        self.post_once(&message.channel, &message.ts, question, "picker")?;
        Ok(Outcome::Answered)
    }

    pub(super) fn pick_repository(&self, press: &Press) -> Result<Outcome> {
        if !self.is_authorized() {
            return Ok(UNAUTHORIZED);
        }
        if let Some(refusal) = self.lacks(Grant::Create)? {
            return Ok(refusal);
        }
        let (engine, key) = (self.engine, &press.block_id);
        let draft = engine.db().get::<Draft>(DRAFTS, key)?;
        match draft.filter(|draft| self.received.at().since(draft.at) < DRAFT_LIFE) {
            None => self.refuse(Reason::StaleButton, "That request is no longer open."),
            Some(draft) if draft.author != press.user => {
                self.refuse(Reason::UnauthorizedAct, "Only the person who asked can choose.")
            }
            Some(draft) => {
                let outcome = self.open_issue(&press.value.parse()?, &draft.text, key)?;
                engine.db().delete(DRAFTS, key).map(|()| outcome)
            }
        }
    }

    fn open_issue(&self, repo: &Repo, text: &str, key: &str) -> Result<Outcome> {
        if !self.slack.config.declares(repo) {
            return Err(undeclared(&repo.to_string()));
        }
        let first_line = text.trim().lines().next().unwrap_or_default();
        let title = text::one_line(first_line, LONGEST_TITLE);
        let item = self.find_or_create(repo, &title, text, key)?;
        crash_point("slack-issue-created");
        let engine = self.engine;
        let opened = format!("Opened {}.", link(&item.url(), &item.short()));
        // The issue exists, so from here only a failure that may pass is worth another try.
        match self.give_thread(&item, &title, &opened) {
            Err(error) if !is_final(&error) => return Err(error),
            given => engine.report(given, || Event::warning("channel.thread_failed").item(&item)),
        };
        match self.received.message() {
            Some(_) => receipts::accepted(engine, self.received, None)?,
            None => receipts::answered(engine, self.received, &opened)?,
        }
        engine.emit(self.about(Event::info("channel.created").item(&item)));
        Ok(Outcome::Created)
    }

    fn find_or_create(&self, repo: &Repo, title: &str, text: &str, key: &str) -> Result<ItemRef> {
        let tracker = self.engine.tracker(repo);
        self.slack.pulse.expect(CREATION_DEADLINE);
        let receipt = marker::receipt(key);
        if self.may_be_begun()
            && let Some(item) =
                tracker.find_issue(repo, &receipt, self.received.at() - CLOCK_SKEW)?
        {
            return Ok(item);
        }
        // The search may have been slow, and the next reader would open it too.
        if !self.engine.has_lease()? {
            return Err(Error::unavailable("this member of the cluster has no lease"));
        }
        let words = without_hidden_lines(&text::clean(text.trim()));
        let body =
            format!("{words}\n\n_Opened from Slack by {}._\n{receipt}\n", self.sender_name());
        tracker.create_issue(repo, title, &body, &self.slack.settings().kickoff.labels)
    }

    /// A slash command has no message to hang a thread on, so its issue gets a new one.
    fn give_thread(&self, item: &ItemRef, title: &str, opened: &str) -> Result<()> {
        let target = item.into();
        let (channel, root) = match self.received.message() {
            Some(message) => (message.channel.clone(), message.root().to_owned()),
            None => {
                let channel = self.slack.central_channel()?;
                let root = self.post_once(&channel, "", render::root(&target, title), "root")?;
                (channel, root)
            }
        };
        threads::bind(self.slack, self.engine, &target, (&channel, &root), OpenedBy::Kickoff)?;
        let start = render::start_button(self.slack.settings());
        let post = Post::new(opened).buttons("start", start);
        self.post_once(&channel, &root, post, "opened").map(drop)
    }

    /// Returns the post's `ts`.
    fn post_once(&self, channel: &str, thread: &str, post: Post, name: &str) -> Result<String> {
        let attempt = Attempt {
            key: &format!("{}:{name}", self.received.key()),
            at: self.received.at(),
            may_be_posted: self.may_be_begun(),
        };
        Ok(self.slack.post_once(channel, thread, post, attempt)?.ts)
    }
}

pub(super) fn undeclared(name: &str) -> Error {
    Error::refused(format!("{name} is not among this instance's repositories."))
}

/// Whether the message is in the thread of a request that waits for its repository.
pub(super) fn has_draft(store: &Store, reply: &Message) -> Result<bool> {
    Ok(store.db().get::<Draft>(DRAFTS, &queue::key_of(&reply.head()))?.is_some())
}

pub fn prune(store: &Store) -> Result<()> {
    let drafts = store.db().scan::<Draft>(DRAFTS)?;
    let mut expired = drafts.iter().filter(|(_, draft)| Time::now().since(draft.at) > DRAFT_LIFE);
    expired.try_for_each(|(key, _)| store.db().delete(DRAFTS, key))
}
