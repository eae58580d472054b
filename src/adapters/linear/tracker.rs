//! Linear as a [`Tracker`].

use std::time::Instant;

use serde_json::json;
use url::Url;

use super::activity::Translator;
use super::client::Linear;
use super::issues::missing;
use super::wire::Comment;
use crate::model::{
    Activity, Change, Changes, Error, ItemRef, Person, Reactable, Repo, Result, Stage, Subject,
    Time,
};
use crate::ports::polling::Listed;
use crate::ports::tracker::{CloseReason, Openness, Posted, Remark, RemarkKind, Tracker};

/// Linear's schema names no limit.
const LONGEST_TEXT: usize = 50_000;
const API_HOST: &str = "api.linear.app";
const UPLOADS: &str = "https://uploads.linear.app/";

const ATTACH: &str = "
mutation Attach($input: AttachmentCreateInput!) { attachmentCreate(input: $input) { success } }";

impl Linear {
    /// The key goes to Linear's own store of files only if it is Linear that it is for.
    fn upload(&self, address: &str) -> Option<Url> {
        let (base, url) = (self.rest.base().ok()?, Url::parse(address).ok()?);
        let store = base.join(if base.host_str()? == API_HOST { UPLOADS } else { "/uploads/" });
        url.as_str().starts_with(store.ok()?.as_str()).then_some(url)
    }
}

impl Tracker for Linear {
    fn longest_text(&self) -> usize {
        LONGEST_TEXT
    }

    /// Linear's limits are on requests of any kind.
    fn await_turn_to_post(&self) {}

    fn is_attachment(&self, url: &str) -> bool {
        self.upload(url).is_some()
    }

    fn image(&self, _: &Repo, url: &str, limit: u64, deadline: Instant) -> Result<Vec<u8>> {
        let url =
            self.upload(url).ok_or_else(|| Error::refused("it was not uploaded to Linear"))?;
        self.rest.download(url, limit, deadline)?.bytes()
    }

    fn own_account(&self, _: &Repo) -> Result<Option<Person>> {
        self.us().map(Some)
    }

    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        Ok(self.ticket(item)?.map(|ticket| ticket.subject()))
    }

    fn blocked_by(&self, item: &ItemRef) -> Result<Vec<ItemRef>> {
        self.open_blockers(item)
    }

    fn openness(&self, item: &ItemRef, version: Option<&str>) -> Result<Option<Openness>> {
        let is_open = self.ticket(item)?.is_some_and(|ticket| !ticket.is_closed());
        Ok(Openness::if_changed(is_open, version))
    }

    fn labelled_issues(&self, team: &Repo, labels: &[String]) -> Result<Vec<(ItemRef, Subject)>> {
        let tickets = self.labelled(team, labels)?;
        Ok(tickets.iter().map(|it| (team.item(it.number()), it.subject())).collect())
    }

    fn preset_labels(&self, team: &Repo) -> Result<Vec<String>> {
        self.labels_in_templates(team)
    }

    fn create_issue(
        &self,
        team: &Repo,
        title: &str,
        body: &str,
        labels: &[String],
    ) -> Result<ItemRef> {
        self.create(team, (title, body), labels)
    }

    fn find_issue(&self, team: &Repo, needle: &str, since: Time) -> Result<Option<ItemRef>> {
        let (us, is_recent) = (self.us()?, json!({ "updatedAt": { "gte": since } }));
        let ours = vec![is_recent, json!({ "creator": { "id": { "eq": us.id } } })];
        let found =
            self.tickets(team, ours)?.into_iter().find(|it| it.subject().body.contains(needle));
        Ok(found.map(|ticket| team.item(ticket.number())))
    }

    fn close_issue(&self, item: &ItemRef, reason: CloseReason) -> Result<()> {
        self.close(item, reason)
    }

    fn remarks(&self, item: &ItemRef) -> Result<Vec<Remark>> {
        let us = self.us()?;
        let remark = |comment: Comment| Remark {
            kind: RemarkKind::Comment,
            author: comment.author(&us),
            body: comment.text(),
            created_at: comment.created_at,
            id: comment.id,
            url: comment.url,
        };
        Ok(self.comments(item, Time::default())?.into_iter().map(remark).collect())
    }

    fn comments_since(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        let translator = Translator { item: item.clone(), subject: None };
        let us = self.us()?;
        let activity = |it: &Comment| Activity { actor: it.author(&us), ..translator.comment(it) };
        Ok(self.comments(item, since)?.iter().map(activity).collect())
    }

    /// A comment names no editor.
    fn changes(&self, item: &ItemRef, remarks: &[String]) -> Result<Changes> {
        let all = if remarks.is_empty() { vec![] } else { self.comments(item, Time::default())? };
        let change = |id: &String| match all.iter().find(|it| it.id == *id) {
            Some(comment) => comment.edited_at.map(|_| Change::Edited(None)),
            None => Some(Change::Deleted),
        };
        Ok(remarks.iter().filter_map(|id| Some((id.clone(), change(id)?))).collect())
    }

    /// An edit may show before its entry in the history does. The poller waits for that.
    fn names_editors(&self) -> bool {
        false
    }

    fn editors(&self, item: &ItemRef, since: Time) -> Result<Vec<Option<Person>>> {
        let issue = self.issue(&item.repo, &item.ticket_key(), since)?;
        let issue = issue.ok_or_else(|| missing(item))?;
        let unknown = issue.may_hide_an_edit(since).then_some(None);
        Ok(issue.editors(since).into_iter().chain(unknown).collect())
    }

    fn post_comment(&self, item: &ItemRef, body: &str) -> Result<Posted> {
        self.post(item, body)
    }

    fn find_comment(&self, item: &ItemRef, needle: &str, since: Time) -> Result<Option<Posted>> {
        let (us, all) = (self.us()?, self.comments(item, since)?);
        let found = all.into_iter().find(|it| it.by.is(&us) && it.text().contains(needle));
        Ok(found.map(Comment::posted))
    }

    fn edit_comment(&self, item: &ItemRef, id: &str, body: &str) -> Result<()> {
        self.rewrite(&item.repo, id, body)
    }

    fn react(&self, item: &ItemRef, on: &Reactable, content: &str) -> Result<()> {
        self.add_reaction(item, on, content)
    }

    fn add_labels(&self, item: &ItemRef, labels: &[String]) -> Result<Vec<String>> {
        let (mut ticket, mut new) = (self.existing(item)?, labels.to_vec());
        new.retain(|name| !ticket.labels.nodes.iter().any(|it| it.is_called(name)));
        if !new.is_empty() {
            let input = json!({ "addedLabelIds": self.label_ids(&item.repo, &new)? });
            ticket = self.update(&item.repo, &ticket, input)?;
        }
        Ok(ticket.subject().labels)
    }

    fn remove_label(&self, item: &ItemRef, label: &str) -> Result<()> {
        let ticket = self.existing(item)?;
        let own = ticket.labels.nodes.iter().filter(|it| it.is_called(label));
        match Vec::from_iter(own.map(|it| &it.id)) {
            ids if ids.is_empty() => Ok(()),
            ids => self.update(&item.repo, &ticket, json!({ "removedLabelIds": ids })).map(drop),
        }
    }

    fn advance(&self, item: &ItemRef, to: Stage) -> Result<()> {
        self.move_on(item, to)
    }

    /// Linear keeps one attachment for each address.
    fn link_pull(&self, item: &ItemRef, pull: &ItemRef) -> Result<()> {
        let title = format!("Pull request {}", pull.short());
        let input = json!({ "issueId": item.ticket_key(), "url": pull.pull_url(), "title": title });
        self.all_pages(&item.repo, ATTACH, json!({ "input": input })).map(drop)
    }
}
