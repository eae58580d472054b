//! The operations on a loop: an item's, or one that is only a state file in some checkout.

mod address;
mod attempt;
mod change;
mod claim;
mod critic;
mod location;
mod merge;
mod observe;
mod report;
mod show;
mod stored;

pub use address::{checkout_of, has_numbered_folder, work_items_in};
pub use attempt::drive;
pub use change::{
    ForceRequest, Forced, Repos, ReposRequest, SkipRequest, Skipped, force, repos, skip,
};
pub use claim::{AdvanceRequest, Claim, CompleteRequest, advance, complete};
pub use merge::{HOW_TO_APPROVE, merge_approved};
pub use observe::observations;
pub use report::{CheckRequest, NodeReport, Report, assignment, check};
pub use show::{Loop, ShowRequest, loops, show};
