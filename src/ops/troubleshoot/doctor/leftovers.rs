//! What the Python release leaves behind when it is uninstalled.

use super::finding::{Check, Finding};
use super::fix::edit;
use crate::adapters::python::{PLUGIN, claude_settings, enables_plugin};

const LEFTOVER: Check = Check("plugin");

pub(super) fn check() -> Option<Finding> {
    let settings = claude_settings()?;
    match enables_plugin(&settings) {
        Ok(false) => None,
        Ok(true) => Some(LEFTOVER.warning(
            format!(
                "{} enables the Python release's plugin, whose instructions name commands that are gone",
                settings.display()
            ),
            format!("claude plugin disable {PLUGIN}"),
        )),
        Err(error) => Some(LEFTOVER.warning(error, edit(&settings))),
    }
}
