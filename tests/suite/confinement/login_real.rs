//! The real CLIs sign in to `tests/tools/mock-accounts`, which plays their vendors' hosts.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::Value;

use super::login::give_key;
use super::*;
use crate::init::{fresh_world, init};
use crate::support::github::TOKEN;
use crate::support::services::observed;

pub struct Vendors {
    pub w: World,
    folder: PathBuf,
    _servers: [Server; 2],
}

impl Vendors {
    /// A world without a config, in which all HTTPS goes to the stand-in.
    pub fn new() -> Self {
        let w = fresh_world();
        let folder = w.dir.join("vendors");
        fs::create_dir(&folder).unwrap();
        let model = Server::start("mock-model", &["--log", "/dev/null"]);
        let accounts =
            Server::start("mock-accounts", &["serve", folder.to_str().unwrap(), &model.url]);
        for name in ["codex", "claude"] {
            fs::remove_file(w.bin.join(name)).unwrap();
            symlink(npm_bin(name), w.bin.join(name)).unwrap();
        }
        let browse = format!("#!/bin/sh\nexec {} browse \"$1\"", tool("mock-accounts").display());
        w.install("xdg-open", &browse);
        fs::create_dir_all(&w.root).unwrap();
        w.set_env_file("GH_TOKEN", TOKEN);
        w.set_env_file("HTTPS_PROXY", &accounts.url);
        for name in ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"] {
            w.set_env_file(name, folder.join("ca.pem").to_str().unwrap());
        }
        Self { w, folder, _servers: [model, accounts] }
    }

    /// The credential of each `model` request, `sign-in` or `refresh`.
    fn seen(&self, what: &str) -> Vec<String> {
        let log = fs::read_to_string(self.folder.join("accounts.jsonl")).unwrap_or_default();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines
            .filter(|it| it["what"] == what)
            .map(|it| it["credential"].as_str().unwrap().into())
            .collect()
    }

    #[track_caller]
    pub fn hears(&self, host: &str, words: &str) {
        wait_for(words, || {
            self.w.poll_once();
            let heard = fs::read_to_string(self.folder.join(format!("to-{host}")));
            heard.is_ok_and(|heard| heard.contains(words))
        });
    }

    fn await_idle(&self, name: &str) {
        wait_for("the end of its turn", || {
            let listed = self.w.cli(&["standing", "list", "--format", "json"]).json();
            let is_idle = |it: &Value| it["name"] == name && it["agentState"] == "idle";
            listed.as_array().unwrap().iter().any(is_idle)
        });
    }

    fn start(&self, name: &str) {
        self.w.cli(&["standing", "create", name, "--prompt", &format!("You are {name}.")]).ok();
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.w.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }
}

/// `init` at a terminal signs in; two agents share that login, and one refresh serves both.
fn sign_in_and_refresh(harness: &str, host: &str, own_login: &str, shared: [&str; 2]) {
    let vendors = Vendors::new();
    let w = &vendors.w;
    let own = vendors.write(own_login, "the operator's own");
    vendors.write(shared[0], "Always say marmalade.");
    let skill = |name| format!("---\nname: {name}\ndescription: About {name}.\n---\nText.\n");
    vendors.write(&format!("{}/kept/SKILL.md", shared[1]), &skill("kept-skill"));
    vendors.write("dotfiles/linked/SKILL.md", &skill("linked-skill"));
    symlink(w.home.join("dotfiles/linked"), w.home.join(shared[1]).join("linked")).unwrap();

    let url = w.github.url();
    let line = format!("the-loop init octo/app --no-start --harness {harness} --api-url {url}");
    let mut terminal = w.command("sh");
    terminal.args(["-c", "mkfifo keys; script -qefc \"$0\" /dev/null <>keys", &line]);
    run(terminal.env("BROWSER", w.bin.join("xdg-open"))).ok().says("have a sign-in of their own");
    w.cli(&["doctor"]).says(&format!("ok       login       {harness} agents have"));

    if harness == "codex" {
        // Python has no zstd.
        let plain = "--config=features.enable_request_compression=false";
        w.configure(&format!("harnesses: [{{name: codex, default: true, args: [{plain}]}}]"));
    }
    vendors.start("first");
    vendors.start("second");
    for words in ["You are first.", "You are second.", "marmalade", "kept-skill", "linked-skill"] {
        vendors.hears(host, words);
    }
    for name in ["first", "second"] {
        vendors.await_idle(name);
    }
    assert!(vendors.seen("model").iter().all(|token| token == "token-1"));

    fs::write(vendors.folder.join("expired"), "token-1").unwrap();
    for name in ["first", "second"] {
        w.cli(&["standing", "say", name, "--text", &format!("Go on, {name}.")]).ok();
        vendors.hears(host, &format!("Go on, {name}."));
    }
    assert_eq!(vendors.seen("refresh"), ["token-2"]);
    vendors.start("third");
    vendors.hears(host, "You are third.");
    assert_eq!(vendors.seen("refresh"), ["token-2"]);
    assert_eq!(fs::read_to_string(own).unwrap(), "the operator's own");
}

#[test]
fn claude_code_signs_in_and_refreshes() {
    in_sandbox(|| {
        let shared = [".claude/CLAUDE.md", ".claude/skills"];
        sign_in_and_refresh("claude", "api.anthropic.com", ".claude/.credentials.json", shared);
    });
}

#[test]
fn codex_signs_in_and_refreshes() {
    in_sandbox(|| {
        let shared = [".codex/AGENTS.md", ".codex/skills"];
        sign_in_and_refresh("codex", "chatgpt.com", ".codex/auth.json", shared);
    });
}

#[test]
fn each_kind_of_key_reaches_the_model_with_no_dialog() {
    in_sandbox(|| {
        let vendors = Vendors::new();
        let w = &vendors.w;
        run(&mut init(w, &["octo/app", "--no-start"])).ok();

        w.set_env_file("OPENAI_BASE_URL", "https://gate.openai.com/v1");
        for (harness, variables, host) in [
            ("claude", "", "api.anthropic.com"),
            ("claude", "ANTHROPIC_API_KEY", "api.anthropic.com"),
            ("claude", "CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com"),
            ("codex", "", "api.openai.com"),
            ("codex", "OPENAI_API_KEY, OPENAI_BASE_URL", "gate.openai.com"),
        ] {
            let name = format!("{harness}-{}", variables.len());
            let key = format!("sk-{name}");
            match variables.split(',').next().filter(|it| !it.is_empty()) {
                Some(variable) => w.set_env_file(variable, &key),
                None => drop(give_key(w, harness, &key).ok()),
            }
            w.configure(&format!("env: {{sessionPassthrough: [{variables}]}}"));
            w.configure(&format!("harnesses: [{{name: {harness}, default: true}}]"));
            vendors.start(&name);
            vendors.hears(host, &format!("You are {name}."));
            assert!(vendors.seen("model").contains(&key), "{name}");
            w.cli(&["standing", "stop", &name]).ok();
        }
    });
}

#[test]
fn a_cli_that_is_not_signed_in_after_all_is_named_with_the_command() {
    in_sandbox(|| {
        let vendors = Vendors::new();
        let w = &vendors.w;
        run(&mut init(w, &["octo/app", "--no-start"])).ok();
        // These might have signed it in, so it gets to start.
        for (harness, args) in
            [("claude", "--settings, '{}'"), ("codex", "-c, model_provider=openai")]
        {
            w.configure(&format!(
                "harnesses: [{{name: {harness}, default: true, args: [{args}]}}]"
            ));
            vendors.start(harness);
            let refused = wait_for("its refusal", || observed(w, "login-refused"));
            let fix = format!("the-loop login {harness} && the-loop standing restart {harness}");
            assert_eq!(refused["fix"], fix);
            w.cli(&["standing", "stop", harness]).ok();
        }
    });
}
