//! Who changed a text, and when. Only GraphQL says: `updated_at` moves for any comment or label.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{GitHub, wire};
use crate::model::{Context, Error, ItemRef, Repo, Result, Time};

const WORDING: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issueOrPullRequest(number: $number) {
    ... on Issue { title body lastEditedAt editor { login }
      timelineItems(itemTypes: RENAMED_TITLE_EVENT, last: 1) {
        nodes { ... on RenamedTitleEvent { createdAt actor { login } } } } }
    ... on PullRequest { title body lastEditedAt editor { login }
      timelineItems(itemTypes: RENAMED_TITLE_EVENT, last: 1) {
        nodes { ... on RenamedTitleEvent { createdAt actor { login } } } } } } } }";
const COMMENT_EDITOR: &str =
    "query($id: ID!) { node(id: $id) { ... on IssueComment { editor { login } } } }";

/// An item's title and body at one moment, each with its last edit.
pub struct Wording {
    pub title: String,
    pub title_edit: Option<Edit>,
    pub body: String,
    pub body_edit: Option<Edit>,
}

#[derive(Deserialize)]
pub struct Edit {
    #[serde(rename = "createdAt")]
    pub at: Time,
    /// `None` if their account is gone.
    #[serde(rename = "actor", deserialize_with = "wire::login")]
    pub by: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    title: String,
    body: String,
    last_edited_at: Option<Time>,
    #[serde(deserialize_with = "wire::login")]
    editor: Option<String>,
    timeline_items: Renames,
}

#[derive(Deserialize)]
struct Renames {
    nodes: Vec<Edit>,
}

impl GitHub {
    pub fn wording(&self, item: &ItemRef) -> Result<Wording> {
        let variables =
            json!({ "owner": item.repo.owner(), "name": item.repo.name(), "number": item.number });
        let data: Value = self.graphql(item.repo.host(), WORDING, variables)?;
        let Answer { title, body, last_edited_at, editor, mut timeline_items } =
            Option::deserialize(&data["repository"]["issueOrPullRequest"])
                .context(|| format!("read the edits of {}", item.short()))?
                .ok_or_else(|| Error::not_found(format!("GitHub has no {}", item.short())))?;
        let body_edit = last_edited_at.map(|at| Edit { at, by: editor });
        Ok(Wording { title, title_edit: timeline_items.nodes.pop(), body, body_edit })
    }

    /// Whether the title or the body was changed in or after the second of `since`.
    pub fn edited_since(&self, item: &ItemRef, since: Time) -> Result<bool> {
        let Wording { title_edit, body_edit, .. } = self.wording(item)?;
        let mut edits = title_edit.into_iter().chain(body_edit);
        Ok(edits.any(|edit| edit.at.seconds() >= since.seconds()))
    }

    /// Who last edited a comment; `None` if nobody did, or their account is gone.
    pub fn comment_editor(&self, repo: &Repo, node_id: &str) -> Result<Option<String>> {
        let data: Value = self.graphql(repo.host(), COMMENT_EDITOR, json!({ "id": node_id }))?;
        Ok(data["node"]["editor"]["login"].as_str().map(str::to_owned))
    }
}
