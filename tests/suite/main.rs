//! Drives the built binaries as a user would. `docs/development.md` describes the rig.

mod events;
mod rig;
mod support;
