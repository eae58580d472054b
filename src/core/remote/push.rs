//! Which pushes go on to the forge.

use std::process::Stdio;

use super::grant::Grant;
use super::scratch::Scratch;
use crate::core::item::Mark;
use crate::core::workspaces::{Authorship, claims};
use crate::model::{Error, ErrorKind, Event, Result, crash_point, text};
use crate::store::lock::Lock;
use crate::sys::git::{Forwarded, Incoming, Mirror};

const OWN_BRANCH: &str =
    "push to a new branch of your own, with `git push origin HEAD:refs/heads/NAME`";

/// One ref of a push. Both objects are full names in hex.
pub struct Update {
    pub reference: String,
    /// `None` to create it.
    pub old: Option<String>,
    /// `None` to delete it.
    pub new: Option<String>,
}

pub struct Pushed {
    /// The forge's words for whoever pushed.
    pub said: String,
    /// For each update, in order.
    pub refusals: Vec<Option<String>>,
}

impl Grant<'_> {
    /// Forwards all of a push or none. `pack` is not read if the refs alone rule it out.
    pub fn push(&self, updates: &[Update], pack: Stdio) -> Pushed {
        let mut said = String::new();
        let outcomes = match updates {
            [update] => vec![self.forward(update, pack, &mut said)],
            _ => Vec::from_iter(updates.iter().map(|update| {
                self.branch_of(&self.mirror()?, update)?;
                Err(Error::refused("it came with other refs; push one branch at a time"))
            })),
        };
        let refusal = |(update, outcome): (&Update, Result<()>)| {
            outcome.err().map(|error| self.report(Some(&update.reference), error).message)
        };
        Pushed { refusals: updates.iter().zip(outcomes).map(refusal).collect(), said }
    }

    /// Fails unless the forge has this branch, and the agent may push to it.
    pub fn require_own_branch(&self, branch: &str) -> Result<()> {
        self.require_write()?;
        let mirror = self.refreshed(&[])?;
        check_name(&mirror, branch)?;
        let tip = mirror.tip(&format!("refs/heads/{branch}"))?.ok_or_else(|| {
            Error::refused(format!("{} has no branch {branch}; push it first", self.repo))
        })?;
        let (_lock, authorship) = self.authorship(branch)?;
        match authorship.is_by(&self.agent()?, &tip, &mirror)? {
            true => Ok(()),
            false => self.require_pull_request(branch),
        }
    }

    /// Whether the forge's branch of this name is one that another agent made.
    pub fn is_another_agents(&self, branch: &str) -> Result<bool> {
        let (authorship, own) = (self.authorship(branch).map(|(_lock, it)| it)?, self.agent()?);
        for other in authorship.claimants().filter(|agent| **agent != own) {
            let mirror = self.refreshed(&[])?;
            if let Some(tip) = mirror.tip(&format!("refs/heads/{branch}"))?
                && authorship.is_by(other, &tip, &mirror)?
            {
                return Ok(true);
            }
        }
        let wanted = (self.repo.clone(), branch.to_owned());
        let elsewhere = self.engine.items().elsewhere(&[Mark::LiveSession])?;
        Ok(elsewhere.iter().any(|other| other.claim.branches.contains(&wanted)))
    }

    /// Returns the branch and its new commit.
    fn branch_of<'u>(&self, mirror: &Mirror, update: &'u Update) -> Result<(&'u str, &'u str)> {
        self.require_write()?;
        let new = update.new.as_deref();
        let new =
            new.ok_or_else(|| Error::refused("agents delete nothing; leave it, or ask a person"))?;
        let branch = update.reference.strip_prefix("refs/heads/").ok_or_else(|| {
            Error::refused("agents push only branches; ask a person for a tag or any other ref")
        })?;
        check_name(mirror, branch).map(|()| (branch, new))
    }

    fn forward(&self, update: &Update, pack: Stdio, said: &mut String) -> Result<()> {
        let (mirror, old) = (self.mirror()?, update.old.as_deref());
        let (branch, new) = self.branch_of(&mirror, update)?;
        let scratch = Scratch::new(&self.mirrors.folders()?)?;
        let incoming = Incoming::receive(&mirror, scratch.path(), pack)?;
        if !incoming.is_commit(new)? {
            return Err(Error::refused("a branch must point at a commit that comes with the push"));
        }
        // Taken only now, since an agent can take its time over the pack.
        let (_lock, mut authorship) = self.authorship(branch)?;
        let stale = || Error::refused("someone else has just pushed to it; fetch, and look again");
        if mirror.tip(&update.reference)?.as_deref() != old {
            return Err(stale());
        }
        let agent = self.agent()?;
        let is_author = old.map_or(Ok(true), |tip| authorship.is_by(&agent, tip, &mirror))?;
        if !is_author {
            self.require_pull_request(branch)?;
        }
        self.check_workflows(&incoming, old, new)?;
        if is_author {
            claims::list(&self.mirrors.folders()?, &agent, &self.repo, branch)?;
            authorship.sending(&agent, old, new)?;
        }
        self.engine.may_act_for(self.owner)?;
        let forwarded = incoming.forward(branch, old, new)?;
        crash_point("pushed");
        if is_author {
            authorship.answered(&agent, matches!(forwarded, Forwarded::Taken { .. }))?;
        }
        match forwarded {
            Forwarded::Taken { said: words } => *said = words,
            Forwarded::Stale => return Err(stale()),
            Forwarded::Refused { why, said: words } => {
                *said = words;
                return Err(Error::refused(format!("{} refused it: {why}", self.repo.host())));
            }
        }
        let pushed = Event::info("git.pushed").item(self.owner).with("ref", &update.reference);
        self.engine.emit(pushed.with("repository", self.repo.to_string()).with("commit", new));
        Ok(())
    }

    fn check_workflows(&self, incoming: &Incoming, old: Option<&str>, new: &str) -> Result<()> {
        if self.config.routing.sandbox.allow_workflow_changes {
            return Ok(());
        }
        incoming.changed_workflow(old, new)?.map_or(Ok(()), |path| {
            Err(Error::refused(format!(
                "it changes {}, which CI runs with the repository's secrets; take that change out \
                 of every commit, or ask a person to set routing.sandbox.allowWorkflowChanges",
                text::one_line(&path, 200)
            )))
        })
    }

    /// The branch must be the head of the item, or of a pull request that is linked to it.
    fn require_pull_request(&self, branch: &str) -> Result<()> {
        if let Some(own) = self.owner.item() {
            let item = self.engine.items().get(own)?;
            let linked = item.open_pulls().into_iter().map(|(pull, _)| pull);
            let may_be_pull = !own.repo.is_project() && own.repo.pull(own.number) == *own;
            for pull in linked.chain(may_be_pull.then(|| own.clone())) {
                let subject = match self.engine.forge(&pull.repo)?.pull_request(&pull) {
                    Err(error) if error.kind == ErrorKind::NotFound => continue,
                    subject => subject?,
                };
                let head = subject.head.filter(|_| !subject.closed);
                if head
                    .is_some_and(|it| it.branch == branch && it.repo.as_ref() == Some(&self.repo))
                {
                    return Ok(());
                }
            }
        }
        Err(Error::refused(format!(
            "{branch} is someone else's branch, and not your pull request's; {OWN_BRANCH}"
        )))
    }

    fn authorship(&self, branch: &str) -> Result<(Lock, Authorship)> {
        let lock = Authorship::lock(self.config, &self.repo, branch, &|| false)?;
        Ok((lock, Authorship::read(&self.mirrors.folders()?, &self.repo, branch)?))
    }

    fn agent(&self) -> Result<String> {
        Ok(self.mirrors.folders()?.name(self.owner))
    }
}

fn check_name(mirror: &Mirror, branch: &str) -> Result<()> {
    if branch.eq_ignore_ascii_case(&mirror.default_branch()?) {
        return Err(Error::refused(format!(
            "{branch} is the default branch; {OWN_BRANCH}, and open a pull request"
        )));
    }
    // Each of these could be taken for something else where a ref is named.
    let is_reserved = ["refs/", "heads/", "tags/", "-"].iter().any(|it| branch.starts_with(it))
        || branch == "HEAD"
        || (branch.len() >= 40 && branch.bytes().all(|digit| digit.is_ascii_hexdigit()));
    if is_reserved || branch.len() > 255 || !mirror.is_branch_name(branch)? {
        return Err(Error::refused("that is no plain name for a branch; choose another"));
    }
    if mirror.tip(&format!("refs/tags/{branch}"))?.is_some() {
        return Err(Error::refused(format!("{branch} is the name of a tag; choose another")));
    }
    Ok(())
}
