//! The main job, done by installed programs with the checkout's own off the PATH.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::github::Item;
use crate::support::services::property;
use crate::support::{Output, World, run, wait_for};

pub const POLLER: &str = "the-loop-poller.service";

pub struct Installed {
    pub w: World,
    pub programs: PathBuf,
}

impl Installed {
    pub fn new(w: World, programs: &Path) -> Self {
        let programs = programs.to_owned();
        Self { w, programs }
    }

    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> Output {
        let (bin, programs) = (self.w.bin.display(), self.programs.display());
        let mut command = self.w.command(self.programs.join("the-loop"));
        run(command.env("PATH", format!("{bin}:{programs}:/usr/bin:/bin")).args(args))
    }

    /// The program that the poller's unit runs now.
    pub fn poller_program(&self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/exe", property(&self.w, POLLER, "MainPID"))).ok()
    }

    /// A start spawns an agent, a comment reaches it, and its answer reaches the ticket.
    pub fn do_the_main_job(&self) -> Item {
        let w = &self.w;
        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        w.agent.wait_for_prompt(&format!("octo/app#{}", issue.number));
        let verb = format!("the-loop comment --work-item {issue} --body pong");
        w.github.comment(&issue, "alice", &format!("ping [agent:run {verb}]"));
        wait_for("the agent's answer", || {
            w.github.bot_comments(&issue).iter().any(|body| body.starts_with("pong"))
        });
        self.cli(&["status", "--strict"]).ok().says(&format!("{POLLER} active"));
        assert_eq!(self.poller_program(), Some(self.programs.join("the-loop-poller")));
        self.cli(&["doctor"]).ok().says("the-loop.target is up to date");
        issue
    }
}
