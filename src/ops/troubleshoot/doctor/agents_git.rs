//! What agents need of git to hand their work in.

use super::finding::{Check, Finding};
use crate::config::Config;
use crate::ops::setup::pushing;

const PUSH: Check = Check("push");
const IDENTITY: Check = Check("identity");

pub(super) fn check(config: &Config) -> Vec<Finding> {
    // Without a workspace the remotes are the operator's own, and may use any protocol.
    let credentials =
        config.routing.workspace.root.as_ref().and_then(|_| pushing::credentials(config));
    let push = credentials.map(|lack| PUSH.problem(lack.detail, lack.fix));
    let identity = pushing::identity(config).map(|lack| IDENTITY.warning(lack.detail, lack.fix));
    push.into_iter().chain(identity).collect()
}
