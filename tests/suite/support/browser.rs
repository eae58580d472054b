//! A handle on `tests/tools/browser`. Selectors are Playwright's, and each step waits for its target.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{World, paths, pip_bin, sandbox, tool};

pub struct Browser {
    driver: RefCell<Child>,
}

impl Browser {
    /// Opens the world's dashboard.
    pub fn open(world: &World) -> Self {
        Self::at(world, &world.url("/"))
    }

    pub fn at(world: &World, url: &str) -> Self {
        assert!(sandbox::is_inside(), "Chromium calls outside hosts: use in_sandbox");
        let mut command = world.command(pip_bin("python"));
        command
            .arg(tool("browser"))
            .env("PLAYWRIGHT_BROWSERS_PATH", paths::deps().join("browsers"));
        let driver = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let browser = Self { driver: RefCell::new(driver) };
        browser.call("goto", json!([url]), json!({}));
        browser
    }

    /// Any method of Playwright's Page.
    #[track_caller]
    pub fn call(&self, method: &str, arguments: Value, options: Value) -> Value {
        let mut driver = self.driver.borrow_mut();
        writeln!(driver.stdin.as_mut().unwrap(), "{}", json!([method, arguments, options]))
            .unwrap();
        let mut line = String::new();
        BufReader::new(driver.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let mut answer: Value =
            serde_json::from_str(&line).expect("Chromium runs; else: make setup");
        if let Some(error) = answer["error"].as_str() {
            panic!("{method}{arguments}: {error}");
        }
        answer["value"].take()
    }

    #[track_caller]
    pub fn evaluate(&self, script: &str) -> Value {
        self.call("evaluate", json!([script]), json!({}))
    }

    /// Goes to a screen, such as `events?level=error`.
    #[track_caller]
    pub fn visit(&self, place: &str) {
        self.evaluate(&format!("location.hash = {}", json!(format!("#/{place}"))));
    }

    /// Waits for an element that holds the text, letter case ignored.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        self.call("wait_for_selector", json!([holding(selector, text)]), json!({}));
    }

    #[track_caller]
    pub fn sees_no(&self, selector: &str, text: &str) {
        self.call(
            "wait_for_selector",
            json!([holding(selector, text)]),
            json!({"state": "detached"}),
        );
    }

    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) {
        self.call("click", json!([holding(selector, text)]), json!({}));
    }

    /// Clicks a button that asks the service for something, once it takes clicks.
    #[track_caller]
    pub fn act(&self, selector: &str, text: &str) {
        self.call("act", json!([holding(selector, text)]), json!({}));
    }

    /// Types into whatever has the focus, key by key.
    #[track_caller]
    pub fn types(&self, text: &str) {
        text.chars().for_each(|key| self.press(&key.to_string()));
    }

    /// Waits for a box to hold exactly this.
    #[track_caller]
    pub fn holds(&self, selector: &str, value: &str) {
        let check = "([selector, value]) => document.querySelector(selector)?.value === value";
        let options = json!({"arg": [selector, value], "polling": 50});
        self.call("wait_for_function", json!([check]), options);
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.call("fill", json!([selector, text]), json!({}));
    }

    /// Presses a key on whatever has the focus.
    #[track_caller]
    pub fn press(&self, key: &str) {
        self.call("press", json!([":focus, body:not(:has(:focus))", key]), json!({}));
    }

    /// Console errors, exceptions and 4xx or 5xx answers since the last call.
    pub fn complaints(&self) -> Vec<String> {
        serde_json::from_value(self.call("complaints", json!([]), json!({}))).unwrap()
    }

    pub fn answered(&self, path: &str) -> u64 {
        self.call("answered", json!([path]), json!({})).as_u64().unwrap()
    }

    /// Saves the whole page under `target/tmp/artifacts`.
    pub fn screenshot(&self, name: &str) {
        let path = paths::artifacts().join(format!("{name}.png"));
        self.call("screenshot", json!([]), json!({"path": path, "full_page": true}));
    }
}

fn holding(selector: &str, text: &str) -> String {
    format!("{selector}:has-text({})", json!(text))
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes its stdin, upon which it closes Chromium.
        self.driver.get_mut().wait().ok();
    }
}
