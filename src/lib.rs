//! the-loop's five programs. `docs/architecture.md` maps the modules.

mod model;
mod net;
mod process;
mod store;
