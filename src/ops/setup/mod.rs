//! Writes the operator's own files: the first config, and later changes to it.

pub mod config_file;
mod first_config;
mod init;
pub mod pushing;
pub mod tools;

pub use init::{Request, Step, init};
