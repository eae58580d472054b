//! The one GitHub client, for github.com and Enterprise, and GitHub's JSON as activities.
//!
//! Every call has a deadline and is made once: whether to try again is the caller's choice.

mod activity;
mod answer;
mod checks;
mod edits;
mod feeds;
mod issues;
mod limits;
mod pulls;
mod rights;
mod transport;
mod webhook;
mod wire;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use secrecy::SecretString;

pub use activity::Translator;
pub use edits::Edit;
pub use feeds::{Feed, Page};
pub use limits::{Quota, quotas};
pub use pulls::{MergeMethod, NewPull, Thread};
pub use transport::Tagged;
pub use webhook::Payload;
pub use wire::{
    CheckRun, CommitStatus, Issue, IssueComment, IssueEvent, PullRequest, PullReview, Repository,
    ReviewComment,
};

use crate::config::Config;
use crate::model::Pulse;
use limits::Limits;

/// Cheap to make and to clone. Nothing is connected or read before the first call.
#[derive(Clone)]
pub struct GitHub {
    shared: Arc<Shared>,
    watch: Option<Arc<Watch>>,
}

struct Shared {
    default_host: String,
    /// The token goes to these hosts and no other.
    hosts: BTreeMap<String, Endpoint>,
    token: Option<SecretString>,
    token_variables: Vec<String>,
    limits: Limits,
}

struct Endpoint {
    base: String,
    client: OnceLock<reqwest::blocking::Client>,
}

/// Keeps a work loop's pulse while any of its calls is within its deadline.
struct Watch {
    pulse: Pulse,
    calls: Mutex<usize>,
}

impl Endpoint {
    fn new(base: impl ToString) -> Self {
        Self { base: base.to_string().trim_end_matches('/').to_owned(), client: OnceLock::new() }
    }
}

impl GitHub {
    pub fn new(config: &Config) -> Self {
        let default_host = config.default_host().to_owned();
        let declared = config.repositories.iter().map(|repo| repo.host());
        let hosts = declared.chain([default_host.as_str()]);
        let token = config.github_token();
        Self::from(Shared {
            hosts: hosts
                .map(|host| (host.to_owned(), Endpoint::new(config.api_base(host))))
                .collect(),
            default_host,
            limits: Limits::new(Some(config.layout.github_limits()), token.as_ref()),
            token,
            token_variables: config.integrations.github.api.token_env.clone(),
        })
    }

    /// A client for one host, for use before there is a config or a state root.
    pub fn with_token(host: &str, api_base: &str, token: SecretString) -> Self {
        Self::from(Shared {
            default_host: host.to_owned(),
            hosts: BTreeMap::from([(host.to_owned(), Endpoint::new(api_base))]),
            limits: Limits::new(None, Some(&token)),
            token: Some(token),
            token_variables: vec!["GH_TOKEN".to_owned()],
        })
    }

    fn from(shared: Shared) -> Self {
        Self { shared: Arc::new(shared), watch: None }
    }

    /// The same client, announcing each request's deadline to `pulse`.
    pub fn watched(&self, pulse: &Pulse) -> Self {
        let watch = Watch { pulse: pulse.clone(), calls: Mutex::new(0) };
        Self { shared: self.shared.clone(), watch: Some(Arc::new(watch)) }
    }

    /// Stores the latest quota readings where [`quotas`] finds them.
    pub fn save_quotas(&self) -> crate::model::Result<()> {
        self.shared.limits.save()
    }
}
