//! `home`: a link to the home folder of an agent that was last launched confined.

use std::path::Path;

use crate::adapters::tmux::harness::Home;
use crate::model::Result;
use crate::store::file::{self, io_error};

const NAME: &str = "home";

pub fn read(folder: &Path) -> Home {
    folder.join(NAME).read_link().map_or(Home::Operators, Home::Agents)
}

pub fn write(folder: &Path, home: &Home) -> Result<()> {
    let (link, draft) = (folder.join(NAME), folder.join("home.new"));
    let Home::Agents(home) = home else { return file::remove(&link) };
    file::remove(&draft)?;
    // Never absent in between, when the paths that the agent has reported would be trusted.
    let linked =
        std::os::unix::fs::symlink(home, &draft).and_then(|()| std::fs::rename(&draft, &link));
    linked.map_err(|error| io_error("write", &link, &error))
}
