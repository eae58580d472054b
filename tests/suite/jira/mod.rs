//! What only Jira has. `contract/` has what all systems share.

mod from_init;
mod reading;
mod verbs;
mod webhooks;
mod work;

use serde_json::json;

use crate::support::jira::{CLOUD, DATA_CENTER, Jira, LABEL, SCOPED};
use crate::support::*;

/// No daemon polls under this, so a test knows what happened between two polls.
const BY_HAND: &str = "service: {hostIngresses: false}\nrouting: {control: {startOnLabel: true}}";

#[test]
fn the_stand_in_agrees_with_the_python_client() {
    for deployment in [CLOUD, DATA_CENTER] {
        let jira = Jira::start(deployment);
        let mut check = std::process::Command::new(pip_bin("python"));
        check.env_clear().arg("-B").arg(tool("jira/conformance.py"));
        run(check.args([deployment, &jira.url])).ok().says("agrees with jira");
    }
}
