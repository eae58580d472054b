//! What a step causes. Each is committed with the step, and carried out after it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::artifact;
use super::command::Invocation;
use super::folder::Folder;
use super::verdict::Status;
use crate::config::Config;
use crate::model::{Error, ItemRef, Outgoing, Result, markdown};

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
    /// A comment that needs a person.
    Ask {
        on: ItemRef,
        body: String,
    },
    #[serde(untagged)]
    Checkout(CheckoutEffect),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckoutEffect {
    /// Adds an answer to an artifact.
    Feedback { folder: Folder, file: String, entry: String },
    /// Marks an artifact as approved.
    Lock { folder: Folder, file: String, by: String },
    /// An entry hook's command. A crash while it runs makes it run again.
    Invoke(Invocation),
}

impl CheckoutEffect {
    /// If it was for the checkout `old`, it is for `new` from now on.
    pub fn rehome(&mut self, old: &Path, new: &Path) {
        match self {
            Self::Feedback { folder, .. } | Self::Lock { folder, .. }
                if folder.checkout() == old =>
            {
                *folder = folder.within(new);
            }
            Self::Invoke(Invocation { checkout, input, .. }) if checkout == old => {
                *input = input
                    .take()
                    .map(|it| it.replace(&*old.to_string_lossy(), &new.to_string_lossy()));
                new.clone_into(checkout);
            }
            _ => {}
        }
    }

    /// Harmless when repeated with the same key. An error is worth a warning, and no retry.
    pub fn carry_out(&self, config: &Config, key: &str) -> Result<()> {
        match self {
            Self::Feedback { folder, file, entry } => {
                edit(folder, file, |text| with_feedback(text, key, entry))
            }
            Self::Lock { folder, file, by } => edit(folder, file, |text| {
                let approved = artifact::with_front_matter(text, "status", "approved");
                artifact::with_front_matter(&approved, "approvedBy", &format!("[{by:?}]"))
            }),
            Self::Invoke(invocation) => {
                let verdict = invocation.verdict(config);
                match verdict.status {
                    Status::Block => Err(Error::failed(verdict.reason())),
                    _ => Ok(()),
                }
            }
        }
    }
}

/// The effects that a record under `local/graph` still owes, each with its key. `stored` is the
/// record, or its `pending` list.
pub fn pending_effects(stored: &Value) -> Vec<(String, Effect)> {
    #[derive(Deserialize)]
    struct Pending {
        key: String,
        effect: Effect,
    }
    let read = |entry| {
        let pending = Pending::deserialize(entry)
            .inspect_err(|error| tracing::warn!("a stored graph effect is unreadable: {error}"));
        pending.ok().map(|Pending { key, effect }| (key, effect))
    };
    let entries = stored.get("pending").unwrap_or(stored).as_array();
    entries.into_iter().flatten().filter_map(read).collect()
}

/// A file that isn't there belongs to a phase that was skipped.
fn edit(folder: &Folder, names: &str, change: impl Fn(&str) -> String) -> Result<()> {
    names.split('|').try_for_each(|name| match folder.read(name)? {
        Some(text) => folder.write(name, &change(&text)),
        None => Ok(()),
    })
}

fn with_feedback(text: &str, key: &str, entry: &str) -> String {
    let receipt = format!("<!-- {key} -->");
    if text.contains(&receipt) {
        return text.to_owned();
    }
    let heading = match markdown::section_is_filled(artifact::body(text), FEEDBACK_HEADING) {
        Some(_) => String::new(),
        None => format!("## {FEEDBACK_HEADING}\n\n"),
    };
    format!("{}\n\n{heading}{entry}\n\n{receipt}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_effects_that_a_record_owes_are_read() {
        let folder = json!({"checkout": "/c", "relative": "docs/specs/issue-1"});
        let record = json!({"pending": [
            {"key": "a", "effect": {"tell": {"to": "github:octo/app#1", "text": "go"}}},
            {"key": "b", "effect": {"lock": {"folder": folder, "file": "a.md", "by": "alice"}}},
        ]});
        assert!(matches!(
            pending_effects(&record)[..],
            [(_, Effect::Tell { .. }), (_, Effect::Checkout(CheckoutEffect::Lock { .. }))]
        ));
    }
}
