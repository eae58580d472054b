//! The real agent CLIs, in front of `tests/tools/mock-model`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::{Server, World, npm_bin};

pub struct MockModel {
    pub log: PathBuf,
    server: Server,
}

#[derive(Deserialize)]
struct Request {
    side: bool,
    model: String,
    user: Vec<String>,
}

impl MockModel {
    /// With no CLI in front of it yet.
    pub fn start(world: &World) -> Self {
        let log = world.dir.join("model.jsonl");
        Self { server: Server::start("mock-model", &["--log", log.to_str().unwrap()]), log }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    /// Puts the real CLIs in the scripted agent's place, set up as after a first login.
    /// No folder is trusted. Only for the sandbox, as they call outside hosts.
    pub fn serve(world: &World) -> Self {
        let model = Self::start(world);
        for name in ["codex", "claude"] {
            fs::remove_file(world.bin.join(name)).unwrap();
            symlink(npm_bin(name), world.bin.join(name)).unwrap();
        }
        let variables = [
            ("ANTHROPIC_BASE_URL", model.url()),
            ("ANTHROPIC_AUTH_TOKEN", "made-up"),
            ("MOCK_KEY", "made-up"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ];
        variables.iter().for_each(|(name, value)| world.set_env_file(name, value));
        let names = variables.map(|(name, _)| name).join(", ");
        world.configure(&format!("env: {{sessionPassthrough: [{names}]}}"));

        fs::write(world.home.join(".claude.json"), r#"{"hasCompletedOnboarding":true}"#).unwrap();
        fs::create_dir_all(world.home.join(".codex")).unwrap();
        let codex = format!(
            "check_for_update_on_startup = false\nanalytics.enabled = false\n\
             model_provider = 'mock'\n[model_providers.mock]\nname = 'mock'\n\
             base_url = '{}/v1'\nenv_key = 'MOCK_KEY'\n",
            model.url()
        );
        fs::write(world.home.join(".codex/config.toml"), codex).unwrap();
        world.git(&world.workdir, &["init", "-q"]);
        model
    }

    /// Adds OpenCode and Gemini CLI. What they are sent goes to `sent`.
    pub fn serve_acp_agents(&self, world: &World) {
        let (url, sent) = (self.url(), world.dir.join("sent"));
        let opencode = "ANTHROPIC_API_KEY=made-up OPENCODE_DISABLE_MODELS_FETCH=1";
        let gemini = format!("GEMINI_API_KEY=made-up GOOGLE_GEMINI_BASE_URL={url}");
        for (name, variables) in [("opencode", opencode), ("gemini", &gemini)] {
            let (sent, real) = (sent.display(), npm_bin(name));
            let run = format!("{variables} exec {} \"$@\" < <(tee -a {sent})", real.display());
            world.install(name, &format!("#!/bin/bash\n{run}\n"));
        }
    }

    /// Those of the conversation, the latest first.
    fn main_requests(&self) -> Vec<Request> {
        let log = fs::read_to_string(&self.log).unwrap();
        let requests = log.lines().rev().filter_map(|it| serde_json::from_str::<Request>(it).ok());
        requests.filter(|request| !request.side).collect()
    }

    pub fn requests(&self) -> usize {
        self.main_requests().len()
    }

    pub fn last_model(&self) -> String {
        self.main_requests().swap_remove(0).model
    }

    /// All that the user has said, as of the latest request.
    pub fn conversation(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap();
        let mut requests =
            log.lines().rev().filter_map(|line| serde_json::from_str::<Request>(line).ok());
        requests
            .find(|request| !request.side)
            .map(|request| request.user.join("\n"))
            .unwrap_or_default()
    }

    /// Polls until the model has been told `needle`, and returns the conversation.
    #[track_caller]
    pub fn hears(&self, world: &World, needle: &str) -> String {
        world.poll_until(needle, || Some(self.conversation()).filter(|said| said.contains(needle)))
    }
}

impl Drop for MockModel {
    /// A command's output is in no pane.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            let requests = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let last = requests.rev().find(|request| request["side"] == false);
            eprintln!(
                "--- the model last heard\n{:.2000}",
                last.unwrap_or_default()["new"].to_string()
            );
        }
    }
}
