//! A work item as one value, and how it is kept.

mod allowance;
mod approval;
mod asking;
mod check_budget;
mod deferred;
mod earlier;
mod handover;
mod items;
mod marks;
mod permissions;
mod pulls;
mod queueing;
mod records;
mod second_opinion;
mod supervision;
mod value;

pub use allowance::Allowance;
pub use approval::ApprovedText;
pub use asking::addressed;
pub use check_budget::Spending;
pub use items::{Items, Loaded};
pub use marks::Mark;
pub use permissions::{PermissionRequest, Permissions};
pub use pulls::{Checks, ChecksState, Clash, Look, Pull, PullStage, Receipt, ReviewStanding};
pub use queueing::{PutOffStart, Queueing};
pub use second_opinion::{Brief, SecondOpinion, Stay, Verdict};
pub use supervision::{Doing, Watch};
pub use value::{CommentCount, Item, Question, Switch, agent_name};
