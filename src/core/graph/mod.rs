//! The process graph: moves work items through phases and human gates.
//!
//! `definition`, `answer`, `state` and `step` are pure. `hooks` judges a node and plans what
//! entering one causes. `record` commits each step with its effects, then carries them out.
//! `ingress`, `hearing` and `position` are what dispatch calls;
//! `verbs`, `report` and `show` are what the surfaces call.

mod address;
mod answer;
mod approval;
mod definition;
mod effect;
mod folder;
mod hearing;
mod home;
mod hooks;
mod ingress;
mod markdown;
mod observe;
mod position;
mod record;
mod report;
mod run;
mod show;
mod state;
mod step;
mod verbs;
mod wording;

pub use address::{checkout_of, work_items_in};
pub use approval::merge_approved;
pub use hearing::hear;
pub use ingress::{arm, check_word, cleanup, pr_closed, pr_linked, resume};
pub use observe::observations;
pub use position::{Gate, choices, context, holds_spawn, is_complete, on_last_node, waiting};
pub use report::{CheckRequest, NodeReport, Report, assignment, check};
pub use show::{Loop, ShowRequest, loops, show};
pub use step::Status;
pub use verbs::{
    AdvanceRequest, Claim, CompleteRequest, ForceRequest, Forced, Rejected, Repos, ReposRequest,
    SkipRequest, Skipped, advance, complete, force, repos, skip,
};
