//! The real Claude Code, in front of `tests/tools/mock-model`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Server, World, npm_bin};

pub struct MockModel {
    log: PathBuf,
    _server: Server,
}

#[derive(Deserialize)]
struct Request {
    side: bool,
    user: Vec<String>,
}

impl MockModel {
    /// Puts Claude Code in the scripted agent's place, set up as after a first login.
    /// Only for the sandbox, as it calls outside hosts.
    pub fn behind_claude(world: &World) -> Self {
        let log = world.dir.join("model.jsonl");
        let server = Server::start("mock-model", &["--log", log.to_str().unwrap()]);
        fs::remove_file(world.bin.join("claude")).unwrap();
        symlink(npm_bin("claude"), world.bin.join("claude")).unwrap();
        let variables = [
            ("ANTHROPIC_BASE_URL", server.url.as_str()),
            ("ANTHROPIC_AUTH_TOKEN", "made-up"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ];
        variables.iter().for_each(|(name, value)| world.set_env_file(name, value));
        let names = variables.map(|(name, _)| name).join(", ");
        world.configure(&format!("env: {{sessionPassthrough: [{names}]}}"));
        fs::write(world.home.join(".claude.json"), r#"{"hasCompletedOnboarding":true}"#).unwrap();
        Self { log, _server: server }
    }

    /// All that the user has said, as of the latest request.
    pub fn conversation(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap();
        let mut requests =
            log.lines().rev().filter_map(|line| serde_json::from_str::<Request>(line).ok());
        let latest = requests.find(|request| !request.side);
        latest.map(|request| request.user.join("\n")).unwrap_or_default()
    }
}
