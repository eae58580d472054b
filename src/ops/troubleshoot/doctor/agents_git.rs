//! What agents need of git to hand their work in.

use super::finding::{Check, Finding};
use crate::config::Config;
use crate::ops::setup::pushing;

const PUSH: Check = Check("push");
const IDENTITY: Check = Check("identity");

pub(super) fn check(config: &Config) -> Vec<Finding> {
    let push = pushing::credentials(config).map(|lack| PUSH.problem(lack.detail, lack.fix));
    let identity = pushing::identity(config).map(|lack| IDENTITY.warning(lack.detail, lack.fix));
    push.into_iter().chain(identity).collect()
}
