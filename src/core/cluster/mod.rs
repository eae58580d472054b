//! Several machines that work from one queue. Each lane has one owner, whose own inbox and engine
//! do the work; this is how activities reach that owner, and how a lane changes hands.

mod arriving;
mod choice;
mod claiming;
mod describing;
mod following;
mod keeper;
mod lease;
mod leaving;
mod mailbag;
mod movers;
mod record;
mod relaying;
mod saving;
mod session;
mod troubles;
mod whose;

pub use lease::Source;
pub use session::{Duties, take_part};
pub use troubles::{Troubles, troubles};
pub use whose::{Whose, take, unclaimed, whose};
