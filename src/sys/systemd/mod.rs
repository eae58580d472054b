//! Everything that is said to systemd or read from it.

mod current;
mod environment;
mod manager;
mod names;
pub mod notify;
mod render;
mod transient;
mod units;

pub use current::{last_root, own_unit, runs_in};
pub use environment::UnitEnvironment;
pub use manager::{UnitState, lingers, reach_manager, runtime_dir, show, systemctl};
pub use names::UnitNames;
pub use render::{Setting, UnitFile, render};
pub use transient::{apart, detach, remove_old_environment_files, unconfined, unconfining};
pub use units::Units;
