use std::process::Command;

use serde_json::Value;

use super::{Process, World, run, wait_for};

/// A mount namespace of its own, in which a script has changed the state root's file system.
pub struct Mounts(Process);

impl Mounts {
    pub fn new(w: &World, script: &str) -> Self {
        let mut unshare = w.command("unshare");
        unshare.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-ec",
            &format!("{script}; echo mounted; exec sleep 600"),
        ]);
        let mut holder = Process::spawn(&mut unshare);
        wait_for("the mount", || {
            assert!(holder.is_running(), "this test needs user namespaces: {}", holder.log());
            holder.log().contains("mounted")
        });
        Self(holder)
    }

    pub fn command(&self, w: &World, program: &str) -> Command {
        let mut command = w.command("nsenter");
        command.args([
            "--preserve-credentials",
            "--user",
            "--mount",
            "--target",
            &self.0.pid().to_string(),
            program,
        ]);
        command
    }

    pub fn status(&self, w: &World) -> Value {
        run(self.command(w, "the-loop").args(["status", "--format", "json"])).json()
    }
}
