//! What commands read besides their arguments.

use std::io::Read;
use std::path::Path;

use crate::model::{Error, Result};
use crate::sys::process;

/// Text given by a flag or by its `-file` twin, where `-` is standard input.
pub fn text_argument(text: Option<String>, file: Option<&Path>) -> Result<String> {
    let Some(path) = file else {
        return Ok(text.unwrap_or_default());
    };
    let mut text = String::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().read_to_string(&mut text),
        _ => std::fs::File::open(path).and_then(|mut file| file.read_to_string(&mut text)),
    };
    read.map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))?;
    Ok(text)
}

/// This process's command line after the program's name, for another process to run.
pub fn own_arguments() -> Vec<String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
}

/// An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Who is running this command, for the record.
pub fn operator() -> String {
    ["USER", "LOGNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "operator".to_owned())
}

/// The branch that is checked out in the working directory.
pub fn current_branch() -> Result<String> {
    let mut git = process::command("git");
    let shown = process::run(
        git.args(["branch", "--show-current"]),
        b"",
        std::time::Duration::from_secs(30),
    )?;
    let branch = shown.stdout.trim();
    if branch.is_empty() {
        return Err(Error::invalid("no branch is checked out here; name one"));
    }
    Ok(branch.to_owned())
}
