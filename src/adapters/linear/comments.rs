//! Reading, posting and reacting to comments.

use serde::Deserialize;
use serde_json::json;

use super::client::Linear;
use super::hidden::Parts;
use super::issues::missing;
use super::own_id;
use super::wire::{COMMENT, Comment};
use crate::model::{
    ErrorKind, ItemRef, Reactable, Repo, Result, Time, markdown, nonce, optional, text,
};
use crate::ports::tracker::Posted;

const ONE: &str = "query Comment($id: String!) { comment(id: $id) { ...Words } }";

const CREATE: &str = "
mutation CreateComment($input: CommentCreateInput!) {
  commentCreate(input: $input) { success comment { ...Words } }
}";

const UPDATE: &str = "
mutation UpdateComment($id: String!, $input: CommentUpdateInput!) {
  commentUpdate(id: $id, input: $input) { success }
}";

const REACT: &str =
    "mutation React($input: ReactionCreateInput!) { reactionCreate(input: $input) { success } }";

const PROFILE: &str = "query Profile($id: String!) { user(id: $id) { displayName url } }";

impl Linear {
    /// Those written in or after the second of `since`, oldest first, replies too.
    pub(super) fn comments(&self, item: &ItemRef, since: Time) -> Result<Vec<Comment>> {
        let issue = self.issue(&item.repo, &item.ticket_key(), since)?;
        Ok(issue.ok_or_else(|| missing(item))?.comments.nodes)
    }

    /// A second try with the same text finds the first's comment in its way, and gives that.
    pub(super) fn post(&self, item: &ItemRef, body: &str) -> Result<Posted> {
        let (team, parts) = (&item.repo, Parts::of(body));
        let body = parts.packed(&self.with_names(team, &parts.shown)?);
        let create = |id: &str| {
            let input = json!({ "id": id, "issueId": item.ticket_key(), "body": body });
            let query = [CREATE, COMMENT].concat();
            self.ask::<Comment>(team, (&query, "/commentCreate/comment"), json!({ "input": input }))
        };
        let id = own_id::of(&format!("{}\n{}", item.key(), parts.identity().unwrap_or_else(nonce)));
        let error = match create(&id) {
            Err(error) if error.kind == ErrorKind::Refused => error,
            created => return created.map(Comment::posted),
        };
        let query = [ONE, COMMENT].concat();
        match optional::<Comment>(self.ask(team, (&query, "/comment"), json!({ "id": id })))? {
            Some(earlier) if earlier.by.is(&self.us()?) => Ok(earlier.posted()),
            None if !error.message.contains(&id) => Err(error),
            // The id is spent: on a comment that was deleted, or by someone who guessed it.
            _ => create(&own_id::of(&nonce())).map(Comment::posted),
        }
    }

    pub(super) fn rewrite(&self, team: &Repo, id: &str, body: &str) -> Result<()> {
        let parts = Parts::of(body);
        let input = json!({ "body": parts.packed(&self.with_names(team, &parts.shown)?) });
        self.all_pages(team, UPDATE, json!({ "id": id, "input": input })).map(drop)
    }

    pub(super) fn add_reaction(&self, item: &ItemRef, on: &Reactable, name: &str) -> Result<()> {
        let emoji = match name {
            "hooray" => "tada",
            "laugh" => "smile",
            same => same,
        };
        let input = match on {
            Reactable::Item => json!({ "emoji": emoji, "issueId": item.ticket_key() }),
            Reactable::Comment(comment) => json!({ "emoji": emoji, "commentId": comment.id }),
        };
        self.all_pages(&item.repo, REACT, json!({ "input": input })).map(drop)
    }

    /// An id means nothing to a reader. `@ID` becomes the profile's address, which Linear turns
    /// into a mention, and a bare one the person's name.
    fn with_names(&self, team: &Repo, words: &str) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Profile {
            display_name: String,
            url: String,
        }
        let mut words = words.to_owned();
        for id in self.people.iter().filter(|id| uuid::Uuid::try_parse(id).is_ok()) {
            let cited = markdown::cited(&words);
            let mut places = Vec::from_iter(words.match_indices(id.as_str()).map(|(at, _)| at));
            places.retain(|at| !cited.iter().any(|range| range.contains(at)));
            if places.is_empty() {
                continue;
            }
            let found = optional(self.ask(team, (PROFILE, "/user"), json!({ "id": id })))?;
            let Some(Profile { display_name, url }) = found else { continue };
            for at in places.into_iter().rev() {
                match words[..at].chars().next_back() {
                    Some('@') => words.replace_range(at - 1..at + id.len(), &url),
                    Some(' ') => {
                        words.replace_range(at..at + id.len(), &text::code_span(&display_name, 60));
                    }
                    _ => {}
                }
            }
        }
        Ok(words)
    }
}

impl Comment {
    pub fn posted(self) -> Posted {
        Posted { id: self.id, url: self.url }
    }
}
