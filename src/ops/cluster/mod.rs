//! Being a member of a cluster.

mod connect;
mod examine;
mod join;

pub use connect::connect;
pub use examine::{Examined, examine};
pub use join::{JoinRequest, Joined, Login, join};
