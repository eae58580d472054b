//! What commands about items need in a cluster: who is to run them, and what other members list.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cli, output};
use crate::core::engine::Engine;
use crate::core::verbs::owner::Subject;
use crate::model::{Caller, Context, Result};
use crate::surfaces::api::asking::{self, CAUTION};

/// How a command gets to its item.
pub enum Way {
    /// It is about no item, or there is no cluster.
    Here,
    ToOwner(Subject),
    /// It needs the owner's machine. Holds what it is called.
    AtOwner(Subject, &'static str),
}

impl Way {
    pub fn to(subject: Option<Subject>) -> Self {
        subject.map_or(Self::Here, Self::ToOwner)
    }

    pub fn at(subject: Option<Subject>, what: &'static str) -> Self {
        subject.map_or(Self::Here, |subject| Self::AtOwner(subject, what))
    }
}

/// For a command that names several items: does `work` for one, or has its owner do `operation`.
pub fn for_one<T: DeserializeOwned>(
    cli: &Cli,
    subject: Option<Subject>,
    operation: (&str, Value),
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(subject) = subject else { return work() };
    let Some(member) = elsewhere(cli, &subject, None)? else { return here(cli, &subject, work) };
    let answer: Value = asking::call(cli.engine()?, &member, &subject, operation)?;
    answer[CAUTION].as_str().into_iter().for_each(caution);
    serde_json::from_value(answer).context(|| format!("read the answer of {member}"))
}

/// The rows of every other member's list, by member. One that does not answer is named in a note.
pub fn rows_elsewhere<T: DeserializeOwned>(
    engine: &Engine,
    operation: &'static str,
    input: Value,
) -> Result<Vec<(String, Vec<T>)>> {
    let mut parts = Vec::new();
    for (member, reply) in asking::ask_all(engine, operation, input)? {
        match reply.and_then(|reply| reply.into_result()) {
            Ok(rows) => parts.push((member, rows)),
            Err(error) => output::note(format!("warning: {member} is left out: {error}")),
        }
    }
    Ok(parts)
}

pub fn note_that_all_is_ours(engine: &Engine) {
    let config = engine.config();
    if config.cluster.is_on() {
        let own = &config.instance.name;
        output::note(format!("--all covers the items of this member, {own}, and no other's"));
    }
}

/// The member to send it to. With `what`, it can't be sent.
pub fn elsewhere(cli: &Cli, subject: &Subject, what: Option<&str>) -> Result<Option<String>> {
    match (cli.caller()?, what) {
        (Caller::Agent(Some(_)), _) => Ok(None),
        (_, Some(what)) => subject.require_here(cli.engine()?, what).map(|()| None),
        (_, None) => subject.elsewhere(cli.engine()?),
    }
}

pub fn here<T>(cli: &Cli, subject: &Subject, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if matches!(cli.caller()?, Caller::Agent(Some(_))) {
        subject.admit_agent(cli.engine()?)?;
    }
    // Nothing is said to be done before the cluster has it.
    let engine = cli.engine()?;
    let (done, unsaved) = match subject.changes {
        true => output::if_it_succeeds(|| subject.here(engine, work))?,
        false => subject.here(engine, work)?,
    };
    unsaved.as_deref().into_iter().for_each(caution);
    Ok(done)
}

fn caution(text: &str) {
    output::note(format!("warning: {text}"));
}
