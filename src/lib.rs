//! the-loop's five programs. `docs/architecture.md` maps the modules.

mod config;
mod model;
mod net;
mod process;
mod store;
