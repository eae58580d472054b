//! The process graph: moves work items through phases and human gates.
//!
//! An item holds its [`Loops`]. A [`Step`] changes them and a [`Position`] reads them. Both are
//! pure, and learn of the outside through [`Inputs`]. Only `checkout`, `command`, `folder`,
//! [`Disk`] and [`CheckoutEffect`] touch the machine.

mod answer;
mod approval;
mod artifact;
mod change;
mod checkout;
mod choices;
mod command;
pub mod definition;
mod effect;
mod folder;
mod hooks;
mod inputs;
mod loops;
mod moves;
mod position;
mod progress;
mod recheck;
mod run;
mod state;
mod step;
mod transition;
mod verdict;
pub mod wording;

pub use answer::approval_in;
pub use approval::Approval;
pub use change::{Change, Changed, Rejected};
pub use checkout::{adopt, place};
pub use choices::Choices;
pub use command::Invocation;
pub use definition::{GateKind, Graph};
pub use effect::{CheckoutEffect, Effect, pending_effects};
pub use folder::{Checkout, Folder, PULL_LOOPS, SpecId};
pub use inputs::{Disk, Env, Inputs};
pub use loops::{Loops, PullLoop};
pub use position::{Gate, Position};
pub use progress::was_cleaned_up;
pub use recheck::recheck;
pub use run::{Owner, Run};
pub use state::{Parked, State};
pub use step::Step;
pub use verdict::{Status, Verdict};
