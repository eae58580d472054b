//! What an agent is told. Outside text appears only as a quotation.

mod base;
mod messages;
mod pulls;
pub mod review;
mod taking_over;
mod templates;

pub use base::base;
pub use messages::{
    earlier_comments, earlier_reviews, failed_check, outside_review, speaker, ticket,
    unread_comments, words,
};
pub use pulls::{closed_unmerged, conflict, conflict_opening};
pub use taking_over::taking_over;
pub use templates::{batch, briefing};
