//! Keys of the Python release that have no effect here. Each is named when a config sets it.

/// Each key, and what happens instead.
pub const KEYS: &[(&str, &str)] = &[
    ("channels.jira", "a Jira ticket is a work item, never a mirror of one"),
    ("channels.slack.room", "each item gets a thread, never a room"),
    ("critics", "see `routing.review.harness`"),
    ("gateway", "each instance runs its own ingresses"),
    ("hooks", "lifecycle hooks are not run"),
    ("reviews", "see `routing.review.rounds`"),
    ("routing.control.keywords.add-channel", "each item gets a thread, never a room"),
    ("routing.control.keywords.remove-channel", "each item gets a thread, never a room"),
    ("routing.dedupCacheSize", "duplicates are recognised on disk, without a limit"),
    ("routing.dispatchTimeoutSeconds", "see `routing.delivery`"),
    ("routing.graph.hooks", "Python hooks are not run; a graph of your own can run commands"),
    ("routing.harnessPlugins", "the prompts need no plugin, so none is installed"),
    ("routing.maxConcurrentDispatches", "each item is delivered to on its own thread"),
    ("routing.webTerminal", "use the dashboard or `the-loop sessions attach`"),
    ("routing.workspace.defaultHost", "see `integrations.github.host`"),
    ("selfDiagnosis.harness", "`diagnose` runs no agent"),
    ("selfDiagnosis.intervalSeconds", "`diagnose` runs only when you call it"),
    ("selfDiagnosis.maxIssuesPerDay", "`diagnose` runs only when you call it"),
    ("selfDiagnosis.maxRetries", "`diagnose` runs only when you call it"),
    ("selfDiagnosis.model", "`diagnose` runs no agent"),
    ("selfDiagnosis.timeoutSeconds", "`diagnose` runs no agent"),
    ("service.autoStart", "the CLI works without the API, and starts nothing by itself"),
];

/// What happens instead of `key`, if it is one of them.
pub fn instead_of(key: &str) -> Option<&'static str> {
    KEYS.iter().find(|(known, _)| *known == key).map(|(_, instead)| *instead)
}
