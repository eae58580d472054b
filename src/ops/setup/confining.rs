//! What `init` and `doctor` both need to know of the sandbox.

use std::path::Path;

use crate::config::{AgentCli, home};
use crate::sys::sandbox::{self, Obstacle};
use crate::sys::systemd;

/// From a unit too, where there can be one: this shell may have rights that a daemon's children lack.
pub fn obstacle() -> Option<Obstacle> {
    let in_unit = || systemd::reach_manager().ok().and_then(|()| sandbox::probe_in_unit());
    sandbox::probe().or_else(in_unit)
}

/// Those of the operator's instructions and skills that exist, as a config names them.
pub fn instructions(cli: &AgentCli) -> Vec<String> {
    let Some(home) = home() else { return Vec::new() };
    let mut found = Vec::new();
    for name in cli.instructions.iter().filter(|name| home.join(name).exists()) {
        found.push(format!("~/{name}"));
        // Skills are often links, which would lead nowhere inside unless they are named too.
        let entries = std::fs::read_dir(home.join(name)).into_iter().flatten().flatten();
        let links = entries.filter(|entry| is_linked_skill(&entry.path()));
        found.extend(links.filter_map(|it| Some(format!("~/{name}/{}", it.file_name().to_str()?))));
    }
    found.sort();
    found
}

fn is_linked_skill(path: &Path) -> bool {
    path.is_symlink() && path.join("SKILL.md").is_file()
}
