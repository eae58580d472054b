//! Writes the operator's own files: the first config, and later changes to it.

pub mod config_file;
mod confining;
mod first_config;
mod init;
mod login;
pub mod pushing;
mod server;
pub mod tools;
mod variables;

pub use init::{Request, Step, init};
pub use login::{Way, login};
