//! Whether a pull request may be merged.

use super::stored;
use crate::core::engine::Engine;
use crate::core::graph::{Approval, Disk, Run};
use crate::model::{Error, ItemRef, Result, ReviewState};

/// The commit that may be merged, which is the pull request's head. The error says what is missing.
/// While the graph is turned off nothing is asked for, and this is `None`.
pub fn merge_approved(engine: &Engine, item: &ItemRef, pull: &ItemRef) -> Result<Option<String>> {
    let config = engine.config();
    if !config.routing.graph.enabled {
        return Ok(None);
    }
    let refuse = |why: String| Error::refused(format!("{pull} may not be merged: {why}"));
    let no_loop = || refuse(format!("{item} has no loop here, so a person merges"));
    let loops = stored::loops(engine, item)?.ok_or_else(no_loop)?;
    if let Some(why) = objection(&loops.run_for(Disk(&config).env(), item, pull)?) {
        return Err(refuse(why));
    }
    let again = "an authorized person must approve it in a review, or reply `approved` on it";
    let mut approvals = loops.approvals.into_iter();
    let approval = approvals.find(|it| it.pull_request == *pull && config.authorizes_id(&it.by));
    let Approval { commit, by, review, .. } =
        approval.ok_or_else(|| refuse(format!("no approval is on record; {again}")))?;
    if let Some(id) = review
        && engine.forge(&pull.repo).review(pull, &id)?.state != ReviewState::Approved
    {
        return Err(refuse(format!("the review by {by} was dismissed; {again}")));
    }
    let head = engine.forge(&pull.repo).pull_request(pull)?.head;
    match head.is_some_and(|head| head.sha == commit) {
        true => Ok(Some(commit)),
        false => Err(refuse(format!("it was pushed to after {by} approved {commit:.7}; {again}"))),
    }
}

fn objection(run: &Run) -> Option<String> {
    let mut gates = run.graph.nodes.iter().filter(|node| node.approves_merge).peekable();
    if run.graph.guest && gates.peek().is_none() {
        return Some(format!("{} leaves merging to the repository's maintainers", run.graph.name));
    }
    let here = run.graph.position(&run.state.current_node);
    let ahead =
        gates.find(|gate| !run.state.is_skipped(gate) && run.graph.position(&gate.id) >= here)?;
    Some(format!(
        "the gate {} has not been passed; the loop is at {}",
        ahead.id, run.state.current_node
    ))
}
