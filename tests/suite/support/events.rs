use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use wildmatch::WildMatch;

use super::{World, wait_for};

impl World {
    pub fn event_log(&self) -> PathBuf {
        self.root.join("logs/events.jsonl")
    }

    /// The log's lines, rotated files included, oldest first.
    pub(super) fn event_lines(&self) -> String {
        let current = self.event_log();
        let mut files: Vec<PathBuf> = super::postmortem::files_in(&self.root.join("logs"));
        files.retain(|file| file.file_stem() == current.file_name());
        files.push(current);
        let bytes = files.iter().filter_map(|file| fs::read(file).ok()).collect::<Vec<_>>();
        String::from_utf8_lossy(&bytes.concat()).into_owned()
    }

    /// The events so far whose type matches a glob such as `session.*`, oldest first.
    pub fn events(&self, glob: &str) -> Vec<Value> {
        let glob = WildMatch::new(glob);
        self.event_lines()
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|event| event["event"].as_str().is_some_and(|name| glob.matches(name)))
            .collect()
    }

    /// The first event of that type for which `wanted` holds, past or to come.
    #[track_caller]
    pub fn wait_event(&self, glob: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("a matching {glob} event"), || {
            self.events(glob).into_iter().find(&wanted)
        })
    }
}
