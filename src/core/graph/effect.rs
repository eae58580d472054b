//! What a step causes. Each is stored before it is carried out, and is harmless when repeated.

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::hooks::Invocation;
use super::markdown;
use super::step::Status;
use crate::adapters::channels;
use crate::core::engine::Engine;
use crate::model::{Activity, Error, Event, ItemRef, Kind, Origin, Outgoing, Result, nonce};

const FEEDBACK_HEADING: &str = "Review comments";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Words for an agent.
    Tell {
        to: ItemRef,
        text: String,
    },
    Post(Outgoing),
    /// Adds an answer to an artifact.
    Feedback {
        folder: Folder,
        file: String,
        entry: String,
    },
    /// Marks an artifact as approved.
    Lock {
        folder: Folder,
        file: String,
        by: String,
    },
    /// An entry hook's command. A crash while it runs makes it run again.
    Invoke(Invocation),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    key: String,
    effect: Effect,
}

impl From<Effect> for Pending {
    fn from(effect: Effect) -> Self {
        let key = format!("graph:{}", nonce());
        Self { key, effect }
    }
}

impl Pending {
    /// Fails only if words could not be stored. A hook that fails is a warning about `item`.
    pub fn carry_out(&self, engine: &Engine, item: &str) -> Result<()> {
        let done = match &self.effect {
            Effect::Tell { to, text } => {
                let kind = Kind::Instruction { text: text.clone() };
                let activity = Activity::keyed(self.key.clone(), to, Origin::Internal, kind);
                return engine.accept(&[activity], &[]).map(drop);
            }
            Effect::Post(Outgoing::Notice(notice)) => {
                return channels::announce(engine, &self.key, notice.clone());
            }
            Effect::Post(outgoing) => return engine.post_once(&self.key, outgoing.clone()),
            Effect::Feedback { folder, file, entry } => {
                edit(folder, file, |text| with_feedback(text, &self.key, entry))
            }
            Effect::Lock { folder, file, by } => edit(folder, file, |text| {
                let approved = markdown::with_front_matter(text, "status", "approved");
                markdown::with_front_matter(&approved, "approvedBy", &format!("[{by:?}]"))
            }),
            Effect::Invoke(invocation) => {
                let verdict = invocation.verdict(&engine.config());
                match verdict.status {
                    Status::Block => Err(Error::failed(verdict.reason())),
                    _ => Ok(()),
                }
            }
        };
        engine.report(done, || Event::warning("graph.hook_degraded").item(&item));
        Ok(())
    }
}

/// A file that isn't there belongs to a phase that was skipped.
fn edit(folder: &Folder, names: &str, change: impl Fn(&str) -> String) -> Result<()> {
    let mut found = folder.read_any(names)?.into_iter();
    found.try_for_each(|(name, text)| folder.write(name, &change(&text)))
}

fn with_feedback(text: &str, key: &str, entry: &str) -> String {
    let receipt = format!("<!-- {key} -->");
    if text.contains(&receipt) {
        return text.to_owned();
    }
    let heading = match markdown::section_is_filled(text, FEEDBACK_HEADING) {
        Some(_) => String::new(),
        None => format!("## {FEEDBACK_HEADING}\n\n"),
    };
    format!("{}\n\n{heading}{entry}\n\n{receipt}\n", text.trim_end())
}
