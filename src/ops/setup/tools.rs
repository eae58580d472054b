//! Questions to the programs on this machine, which `init` and `doctor` both ask.

use std::ffi::OsStr;
use std::time::Duration;

use crate::config::{CloneProtocol, Config};
use crate::model::Result;
use crate::sys::{process, systemd};

const DEADLINE: Duration = Duration::from_secs(30);

/// What a program prints, trimmed. In a unit it runs outside the limits, as a daemon's tools do.
pub fn ask(program: impl AsRef<OsStr>, args: &[&str]) -> Result<String> {
    let mut command = process::command(&program);
    let output = systemd::unconfined(command.args(args).current_dir("/"), b"", DEADLINE)?;
    let answer = output.success(&program.as_ref().to_string_lossy())?;
    Ok(answer.trim().to_owned())
}

pub fn is_on_path(program: &str) -> bool {
    ask("sh", &["-c", r#"command -v "$0""#, program]).is_ok()
}

/// The address that agents would push to over HTTPS, if git has no credential helper for it.
pub fn url_without_credentials(config: &Config) -> Option<String> {
    let workspace = &config.routing.workspace;
    if workspace.clone_protocol != CloneProtocol::Https {
        return None;
    }
    let url = format!("https://{}", config.default_host());
    let question = ["config", "--get-urlmatch", "credential.helper", &url];
    let has_helper = ask(&workspace.git_binary, &question).is_ok_and(|helper| !helper.is_empty());
    (!has_helper).then_some(url)
}
