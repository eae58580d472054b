//! Finding and creating issues. Linear answers to an issue's former names too.

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Linear;
use super::hidden::Parts;
use super::own_id;
use super::wire::{COMMENT, ENTRY, Issue, List, State, TICKET, Team, Ticket};
use crate::model::{Error, ErrorKind, ItemRef, Repo, Result, System, Time, nonce, optional};
use crate::ports::polling::Listed;

const ONE: &str = "query Ticket($id: String!) { issue(id: $id) { ...Ticket } }";

const WITH_PAST: &str = "
query Issue($id: String!, $since: DateTimeOrDuration!, $historyAfter: String, $commentsAfter: String) {
  issue(id: $id) {
    ...Ticket
    stateHistory(last: 20) { nodes { startedAt state { type } } }
    history(first: 50, after: $historyAfter, includeArchived: true) {
      nodes { ...Entry } pageInfo { hasNextPage endCursor }
    }
    comments(first: 50, after: $commentsAfter, includeArchived: true, filter: {createdAt: {gte: $since}}) {
      nodes { ...Words } pageInfo { hasNextPage endCursor }
    }
  }
}";

const MANY: &str = "
query Tickets($filter: IssueFilter!, $issuesAfter: String) {
  issues(first: 25, after: $issuesAfter, filter: $filter) {
    nodes { ...Ticket } pageInfo { hasNextPage endCursor }
  }
}";

const BLOCKERS: &str = "
query Blockers($id: String!, $inverseRelationsAfter: String) {
  issue(id: $id) {
    inverseRelations(first: 50, after: $inverseRelationsAfter) {
      nodes { type issue { number archivedAt team { id key } state { type } } }
      pageInfo { hasNextPage endCursor }
    }
  }
}";

const CREATE: &str = "
mutation CreateIssue($input: IssueCreateInput!) {
  issueCreate(input: $input) { success issue { ...Ticket } }
}";

const UPDATE: &str = "
mutation UpdateIssue($id: String!, $input: IssueUpdateInput!) {
  issueUpdate(id: $id, input: $input) { success issue { ...Ticket } }
}";

impl Linear {
    fn ticket_called(&self, team: &Repo, name: &str) -> Result<Option<Ticket>> {
        optional(self.ask(team, (&[ONE, TICKET].concat(), "/issue"), json!({ "id": name })))
    }

    /// `None` too if it has moved to another team, or to the trash.
    pub(super) fn ticket(&self, item: &ItemRef) -> Result<Option<Ticket>> {
        Ok(self.ticket_called(&item.repo, &item.ticket_key())?.filter(|it| it.is_at(item)))
    }

    pub(super) fn existing(&self, item: &ItemRef) -> Result<Ticket> {
        self.ticket(item)?.ok_or_else(|| missing(item))
    }

    /// Wherever it is now, with the comments from the second of `since` on, oldest first.
    /// `name` is a UUID or an identifier.
    pub(super) fn issue(&self, team: &Repo, name: &str, since: Time) -> Result<Option<Issue>> {
        let query = [WITH_PAST, TICKET, ENTRY, COMMENT].concat();
        let variables = json!({ "id": name, "since": Time::from_seconds(since.seconds()) });
        let mut issue: Option<Issue> = optional(self.ask(team, (&query, "/issue"), variables))?;
        if let Some(issue) = &mut issue {
            issue.comments.nodes.reverse();
            issue.comments.nodes.sort_by_key(|it| it.created_at);
            issue.state_history.nodes.sort_by_key(|it| it.started_at);
        }
        Ok(issue)
    }

    /// Those of the team that meet every condition.
    pub(super) fn tickets(&self, team: &Repo, conditions: Vec<Value>) -> Result<Vec<Ticket>> {
        let filter = json!({ "team": team_filter(team), "and": conditions });
        self.ask(team, (&[MANY, TICKET].concat(), "/issues/nodes"), json!({ "filter": filter }))
    }

    /// The open ones that have all of these labels.
    pub(super) fn labelled(&self, team: &Repo, labels: &[String]) -> Result<Vec<Ticket>> {
        let has = |name| json!({ "labels": { "some": { "name": { "eqIgnoreCase": name } } } });
        let is_open = json!({ "state": { "type": { "nin": State::CLOSED } } });
        self.tickets(team, labels.iter().map(has).chain([is_open]).collect())
    }

    pub(super) fn open_blockers(&self, item: &ItemRef) -> Result<Vec<ItemRef>> {
        #[derive(Deserialize)]
        struct Relation {
            #[serde(rename = "type")]
            kind: String,
            issue: Other,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Other {
            number: f64,
            archived_at: Option<Time>,
            team: Team,
            state: State,
        }
        let variables = json!({ "id": item.ticket_key() });
        let all: List<Relation> =
            self.ask(&item.repo, (BLOCKERS, "/issue/inverseRelations"), variables)?;
        let blockers = all.nodes.into_iter().filter(|it| it.kind == "blocks").map(|it| it.issue);
        let open = blockers.filter(|it| !it.state.is_closed() && it.archived_at.is_none());
        open.map(|it| Ok(beside(&item.repo, &it.team)?.item(it.number as u64))).collect()
    }

    pub(super) fn create(
        &self,
        team: &Repo,
        (title, body): (&str, &str),
        labels: &[String],
    ) -> Result<ItemRef> {
        let parts = Parts::of(body);
        let id = own_id::of(&format!("{}\n{}", team.key(), parts.identity().unwrap_or_else(nonce)));
        let input = json!({
            "id": id,
            "teamId": self.team(team)?.id,
            "title": title,
            "description": parts.packed(&parts.shown),
            "labelIds": self.label_ids(team, labels)?,
        });
        let query = [CREATE, TICKET].concat();
        let ticket = match self.ask(team, (&query, "/issueCreate/issue"), json!({ "input": input }))
        {
            // An earlier try may have taken the id.
            Err(error) if error.kind == ErrorKind::Refused => {
                let us = self.us()?;
                self.ticket_called(team, &id)?.filter(|it| it.by.is(&us)).ok_or(error)?
            }
            created => created?,
        };
        ticket.place(team)
    }

    pub(super) fn update(&self, team: &Repo, ticket: &Ticket, input: Value) -> Result<Ticket> {
        let variables = json!({ "id": ticket.id, "input": input });
        self.ask(team, (&[UPDATE, TICKET].concat(), "/issueUpdate/issue"), variables)
    }
}

impl Ticket {
    pub fn is_at(&self, item: &ItemRef) -> bool {
        self.trashed != Some(true)
            && self.team.key.eq_ignore_ascii_case(item.repo.name())
            && self.number() == item.number
    }

    /// Its name now, in the workspace of `known`.
    pub fn place(&self, known: &Repo) -> Result<ItemRef> {
        Ok(beside(known, &self.team)?.item(self.number()))
    }
}

fn beside(known: &Repo, team: &Team) -> Result<Repo> {
    Repo::project(System::Linear, known.host(), &team.key)
}

pub fn team_filter(team: &Repo) -> Value {
    json!({ "key": { "eqIgnoreCase": team.name() } })
}

pub fn missing(item: &ItemRef) -> Error {
    Error::not_found(format!(
        "Linear has no {}: it was moved or deleted, or the key can't see it",
        item.short()
    ))
}
