//! Exit codes.

use std::process::ExitCode;

use crate::model::{Error, ErrorKind};

/// 2 for bad input or config, 1 for what was refused or failed.
pub fn exit_code(error: &Error) -> ExitCode {
    match error.kind {
        ErrorKind::Invalid | ErrorKind::Config => ExitCode::from(2),
        _ => ExitCode::FAILURE,
    }
}

pub fn exit_unless(ok: bool) -> ExitCode {
    if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
