//! Writes the operator's own files: the first config, and later changes to it.

pub mod config_file;
