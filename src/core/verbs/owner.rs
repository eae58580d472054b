//! Which member of a cluster a command is for, and what surrounds a change there.

use crate::core::cluster::{self, Whose};
use crate::core::engine::Engine;
use crate::core::item::Mark;
use crate::model::{Error, ItemRef, Result, permission};

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    Change,
    /// For a linked pull request this changes its own record, and not its work item's.
    ChangeItself,
}

/// The lane that a command is about.
pub struct Subject {
    pub lane: ItemRef,
    pub changes: bool,
}

impl Subject {
    /// `None` without a cluster.
    pub fn of(engine: &Engine, item: &ItemRef, intent: Intent) -> Result<Option<Self>> {
        if !engine.config().cluster.is_on() {
            return Ok(None);
        }
        let lane = match intent {
            Intent::ChangeItself => item.clone(),
            Intent::Read | Intent::Change => lane_of(engine, item, intent == Intent::Change)?,
        };
        Ok(Some(Self { lane, changes: intent != Intent::Read }))
    }

    /// Also `None` for what is no item, which the command explains itself.
    pub fn named(engine: &Engine, text: &str, intent: Intent) -> Result<Option<Self>> {
        engine.parse_item(text).map_or(Ok(None), |item| Self::of(engine, &item, intent))
    }

    /// Also `None` for an item that the cluster has never held, such as one in a checkout of CI's.
    pub fn known(engine: &Engine, text: &str, intent: Intent) -> Result<Option<Self>> {
        let Some(subject) = Self::named(engine, text, intent)? else { return Ok(None) };
        Ok(engine.db().claim_of(&subject.lane)?.map(|_| subject))
    }

    /// The work item that has this permission request.
    pub fn asking(engine: &Engine, id: &str) -> Result<Option<Self>> {
        let (true, (Some(id), _)) = (engine.config().cluster.is_on(), permission::split_id(id))
        else {
            return Ok(None);
        };
        let mut items = engine.items().marked_anywhere(&[Mark::Agent])?.into_iter();
        let found = items.find(|item| item.permissions.requests.iter().any(|it| it.id == id));
        Ok(found.map(|item| Self { lane: item.id().clone(), changes: true }))
    }

    /// The member that is to answer, unless it is this one.
    pub fn elsewhere(&self, engine: &Engine) -> Result<Option<String>> {
        let name = self.lane.short();
        // Reading moves nothing, so only the owner has anything to read.
        if !self.changes
            && let Some(taken) = engine.db().claim_of(&self.lane)?
        {
            let fix = "`the-loop sessions list` shows what was last saved of it";
            let unowned = || Error::unavailable(format!("no member owns {name} now; {fix}"));
            let owner = taken.claim.owner.ok_or_else(unowned)?;
            return match engine.db().member(&owner)? {
                _ if owner == engine.config().instance.name => Ok(None),
                Some(known) if known.member.is_revoked => Err(Error::unavailable(format!(
                    "{name} is with the member {owner}, which has lost its lease; {fix}"
                ))),
                _ => Ok(Some(owner)),
            };
        }
        match cluster::whose(engine, &self.lane)? {
            Whose::Member(member) => Ok(Some(member)),
            Whose::Nobody if self.changes => Err(Error::unavailable(format!(
                "no live worker can take {name}; see `the-loop cluster status`"
            ))),
            Whose::Here | Whose::Nobody => Ok(None),
        }
    }

    /// For what can only be done at the owner's machine.
    pub fn require_here(&self, engine: &Engine, what: &str) -> Result<()> {
        let Some(member) = self.elsewhere(engine)? else { return Ok(()) };
        if !self.is_bound_to(engine, &member)? {
            return Ok(());
        }
        let name = self.lane.short();
        Err(Error::refused(format!("{name} is with the member {member}; run {what} there")))
    }

    /// If not, this member may claim it.
    fn is_bound_to(&self, engine: &Engine, member: &str) -> Result<bool> {
        let claim = engine.db().claim_of(&self.lane)?.map(|taken| taken.claim);
        Ok(claim.is_some_and(|it| it.owner.as_deref() == Some(member) && !it.is_vacant()))
    }

    /// Does `work` on this member. With its result comes a caution if the cluster lacks the change.
    pub fn here<T>(
        &self,
        engine: &Engine,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        if !self.changes {
            return Ok((work()?, None));
        }
        // Waiting for what another live member has would be in vain.
        match cluster::whose(engine, &self.lane)? {
            Whose::Member(other) if self.is_bound_to(engine, &other)? => {
                engine.may_act(&(&self.lane).into())?;
            }
            _ => cluster::take(engine, &self.lane)?,
        }
        let (done, lane) = (work()?, (&self.lane).into());
        let Err(error) = engine.secure(&lane) else { return Ok((done, None)) };
        match engine.is_ours(&lane)? {
            true => Ok((done, Some(format!("it is done on this member, but {error}")))),
            false => Err(error.during("it may or may not have been done")),
        }
    }

    /// An item's agent stays on its own member and claims nothing, so that one which was left
    /// behind by a move is refused.
    pub fn admit_agent(&self, engine: &Engine) -> Result<()> {
        if self.changes { engine.may_act(&(&self.lane).into()) } else { Ok(()) }
    }
}

/// A linked pull request stands for its work item, unless it is one itself.
pub(super) fn lane_of(engine: &Engine, item: &ItemRef, only_live: bool) -> Result<ItemRef> {
    if engine.items().anywhere(item)?.is_live() {
        return Ok(item.clone());
    }
    let mut linked = engine.db().linked_to(item, true)?;
    if linked.is_empty() && !only_live {
        linked = engine.db().linked_to(item, false)?;
    }
    Ok(linked.into_iter().min().unwrap_or_else(|| item.clone()))
}
