//! What version 1 of the database, and the agents' folders of that time, kept apart from an
//! item's records. It joins the item when that is first stored.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::check_budget::CheckBudget;
use super::value::{Item, Question};
use crate::model::{Agent, Result, Time};
use crate::store::{Store, file};

#[derive(Deserialize)]
struct EarlierBudget {
    /// Each failing commit, with the activity that reported it.
    failures: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct JournalLine {
    at: i64,
    event: String,
}

/// Returns the space and key of each entry that it took.
pub fn fold_in(store: &Store, item: &mut Item) -> Result<Vec<(&'static str, String)>> {
    let (mut entries, key) = (Entries { store, taken: Vec::new() }, item.id().key());
    item.approval = entries.take("approved", &key)?;
    item.comments = entries.take("threads", &key)?;
    item.handover = entries.take("handovers", &key)?;
    item.recent_prompts = entries.take("breaker", &key)?.unwrap_or_default();
    for (of, session) in &item.sessions.all {
        let budgets: Option<BTreeMap<String, EarlierBudget>> =
            entries.take("check-budgets", &of.key())?;
        for (check, EarlierBudget { failures }) in budgets.into_iter().flatten() {
            let failed = failures.into_iter().map(|(commit, _)| commit).collect();
            item.check_budgets
                .entry(of.clone())
                .or_default()
                .insert(check, CheckBudget { failed, passed_on: None });
        }
        if let Some(agent) = session.agent(of).filter(|_| session.is_live())
            && let Some((text, at)) = open_question(store, &agent)?
        {
            item.questions.push(Question { session: of.clone(), text, default: None, at });
        }
    }
    Ok(entries.taken)
}

struct Entries<'a> {
    store: &'a Store,
    taken: Vec<(&'static str, String)>,
}

impl Entries<'_> {
    fn take<T: DeserializeOwned>(&mut self, space: &'static str, key: &str) -> Result<Option<T>> {
        let value = self.store.db().get(space, key)?;
        self.taken.extend(value.is_some().then(|| (space, key.to_owned())));
        Ok(value)
    }
}

/// The agent's last question, if no prompt has been typed since.
fn open_question(store: &Store, agent: &Agent) -> Result<Option<(String, Time)>> {
    let folder = store.layout().agent_dir(&agent.name);
    let Some(question) = file::read(&folder.join("question.txt"))? else {
        return Ok(None);
    };
    let journal = file::read(&folder.join("journal.v1.jsonl"))?.unwrap_or_default();
    let lines = journal.rsplit(|byte| *byte == b'\n');
    let mut lines = lines.filter_map(|line| serde_json::from_slice::<JournalLine>(line).ok());
    let last = lines.find(|line| ["asked", "submitted", "launched"].contains(&&*line.event));
    let asked = last.filter(|line| line.event == "asked");
    Ok(asked.map(|line| (String::from_utf8_lossy(&question).into(), Time::from_millis(line.at))))
}
