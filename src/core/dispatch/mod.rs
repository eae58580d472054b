//! From the inbox to an agent.
//!
//! Each work item or standing session has a lane. Whoever drains one holds its lock, and takes
//! each new row through `route` (whose is it?), `decide` (pure) and `act`; `deliver` then sends
//! what is queued. A process can die between any two steps, so every step can be repeated.

mod act;
mod breaker;
mod checks;
mod closing;
mod commands;
mod courier;
mod decide;
mod deliver;
mod gaps;
mod handover;
pub mod inbox;
mod lane;
mod launch;
mod observe;
mod operator;
mod prompt;
mod restart;
mod route;
mod slots;
mod step;
mod workers;

pub use decide::keywords;
pub use handover::Handover;
pub use observe::observations;
pub use operator::{Controlled, Replied, control, reply};
pub use restart::{RestartOutcome, Restarted, restart};
pub use workers::{finish, is_busy, sweep, work};
