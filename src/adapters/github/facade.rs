// FACADE: for callers of `engine.github()`, which are to call the ports instead.

use std::sync::Arc;

use super::client::GitHub;
use crate::core::engine::Engine;
use crate::model::{Activity, CommentId, ItemRef, Reactable, Repo, Result, Review, Subject, Time};
use crate::ports::forge::Forge;
use crate::ports::tracker::Tracker;

impl Engine {
    pub fn tracker(&self, _repo: &Repo) -> Arc<dyn Tracker> {
        Arc::new(self.github())
    }

    pub fn forge(&self, _repo: &Repo) -> Arc<dyn Forge> {
        Arc::new(self.github())
    }
}

macro_rules! forward {
    ($($port:ident::$name:ident($($arg:ident: $type:ty),*) -> $answer:ty;)+) => {$(
        pub fn $name(&self, $($arg: $type),*) -> Result<$answer> {
            $port::$name(self, $($arg),*)
        }
    )+};
}

impl GitHub {
    forward! {
        Tracker::subject(item: &ItemRef) -> Option<Subject>;
        Tracker::edited_since(item: &ItemRef, since: Time) -> bool;
        Tracker::create_issue(repo: &Repo, title: &str, body: &str, labels: &[String]) -> ItemRef;
        Tracker::find_issue(repo: &Repo, needle: &str, since: Time) -> Option<ItemRef>;
        Tracker::comments_since(item: &ItemRef, since: Time) -> Vec<Activity>;
        Tracker::post_comment(item: &ItemRef, body: &str) -> String;
        Tracker::find_comment(item: &ItemRef, needle: &str, since: Time) -> Option<String>;
        Tracker::react(item: &ItemRef, on: &Reactable, content: &str) -> ();
        Tracker::add_labels(item: &ItemRef, labels: &[String]) -> Vec<String>;
        Tracker::remove_label(item: &ItemRef, label: &str) -> ();
        Forge::review(pull: &ItemRef, review: &CommentId) -> Review;
        Forge::pull_request(pull: &ItemRef) -> Subject;
        Forge::closing_references(pull: &ItemRef) -> Vec<ItemRef>;
        Forge::pulls_for_branch(repo: &Repo, head_owner: &str, branch: &str) -> Vec<ItemRef>;
    }

    pub fn comment_editor(&self, repo: &Repo, node_id: &str) -> Result<Option<String>> {
        self.last_editor(repo, node_id)
    }
}
