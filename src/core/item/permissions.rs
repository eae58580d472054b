//! The permission requests that wait for an answer, and which of them an answer fits.
//!
//! These types are stored as JSON: a new field needs a default.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::permission::Misfit;
use crate::model::{Agent, Moment, Time};

const MOST_OPEN: usize = 5;
/// So many requests within this span, with no answer between, would only flood the ticket.
const MOST_UNANSWERED: (usize, Duration) = (20, Duration::from_secs(600));
const POST_KEY: &str = "permission:";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permissions {
    /// Oldest first. One is open only while its agent's status has its id too.
    pub requests: Vec<PermissionRequest>,
    /// When those since the last answer were made.
    unanswered: Vec<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    pub id: String,
    pub agent: Agent,
    /// These two are as people are shown them.
    pub tool: String,
    pub input: String,
    /// Otherwise `input` is only its beginning, and it can't be allowed.
    pub is_whole: bool,
    pub at: Time,
    /// When a channel posted it, in milliseconds by that channel's clock.
    pub in_channel_at: Option<i64>,
    /// Until when another request was open beside it.
    pub shared_until: Option<Moment>,
    /// Whether an agent has posted words of its own since. A channel's thread is not read back.
    #[serde(default)]
    pub is_followed: bool,
}

impl PermissionRequest {
    /// The key of its comment in the outbox.
    pub fn comment_key(&self) -> String {
        format!("{POST_KEY}{}:{}", self.agent.name, self.id)
    }

    pub fn notice_key(&self) -> String {
        format!("{}:notice", self.comment_key())
    }

    /// Whether the post with this key shows a request.
    pub fn is_shown_by(key: &str) -> bool {
        key.starts_with(POST_KEY)
    }
}

impl Permissions {
    /// False if it is one too many, and so is left to the agent's terminal.
    pub fn open(&mut self, request: PermissionRequest) -> bool {
        let (most, span) = MOST_UNANSWERED;
        self.unanswered.retain(|at| request.at.since(*at) < span);
        let own = self.requests.iter().filter(|it| it.agent.name == request.agent.name);
        let fits = own.count() < MOST_OPEN && self.unanswered.len() < most;
        if fits {
            self.unanswered.push(request.at);
            self.requests.push(request);
        }
        fits
    }

    /// Keeps those that `is_open` says. The others ended no later than `at`.
    pub fn retain(&mut self, at: Moment, is_open: impl Fn(&PermissionRequest) -> bool) {
        let before = self.requests.len();
        self.requests.retain(is_open);
        if self.requests.len() < before {
            // An answer may be heard long after it was written. Of two moments in one second, the
            // one without a sequence may be the later.
            let lateness = |it: &Moment| (it.second, it.sequence.unwrap_or(u64::MAX));
            for left in &mut self.requests {
                left.shared_until = left.shared_until.into_iter().chain([at]).max_by_key(lateness);
            }
        }
    }

    pub fn close_answered(&mut self, id: &str, written: Moment) {
        self.retain(written, |it| it.id != id);
        self.unanswered.clear();
    }

    /// The request with this id or, without one, the only one that was open at `written`.
    pub fn meant(&self, id: Option<&str>, written: Moment) -> Result<&PermissionRequest, Misfit> {
        match (id, &self.requests[..]) {
            (Some(id), all) => {
                all.iter().find(|it| it.id == id).ok_or_else(|| Misfit::NotOpen(id.to_owned()))
            }
            (None, []) => Err(Misfit::NoneOpen),
            (None, [only]) if only.shared_until.is_none_or(|end| end.precedes(written)) => Ok(only),
            (None, all) => Err(Misfit::Ambiguous(all.iter().map(|it| it.id.clone()).collect())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(id: &str, second: i64) -> PermissionRequest {
        let agent = serde_json::json!({
            "name": "a", "owner": "standing:a", "harness": "", "conversation": "", "cwd": "/", "args": [],
        });
        let request = serde_json::json!({
            "id": id, "agent": agent, "tool": "", "input": "", "isWhole": true,
            "at": Time::from_seconds(second),
        });
        serde_json::from_value(request).unwrap()
    }

    /// Asks at this second, and gives the request up at once.
    fn is_posted(permissions: &mut Permissions, second: i64) -> bool {
        permissions.retain(Time::from_seconds(second).into(), |_| false);
        permissions.open(request("p-1", second))
    }

    #[test]
    fn an_answer_that_is_heard_late_does_not_shorten_the_time_that_was_shared() {
        let at = |second, sequence| Moment { second, sequence };
        for (answered, bare) in [(10, 20), (30, 30)] {
            let mut permissions = Permissions::default();
            assert!(["p-1", "p-2", "p-3"].iter().all(|id| permissions.open(request(id, 0))));
            permissions.retain(at(30, None), |it| it.id != "p-1");
            permissions.close_answered("p-2", at(answered, Some(1)));
            let ambiguous = Misfit::Ambiguous(vec!["p-3".into()]);
            assert_eq!(permissions.meant(None, at(bare, Some(2))), Err(ambiguous));
            assert_eq!(permissions.meant(None, at(31, Some(3))).unwrap().id, "p-3");
        }
    }

    #[test]
    fn a_flood_is_not_posted_until_someone_answers_or_time_passes() {
        let mut permissions = Permissions::default();
        assert_eq!((0..50).filter(|second| is_posted(&mut permissions, *second)).count(), 20);
        assert!(is_posted(&mut permissions.clone(), 600));
        permissions.close_answered("p-1", Time::from_seconds(50).into());
        assert!(is_posted(&mut permissions, 51));
    }
}
