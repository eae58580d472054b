//! For tests of the ingresses alone: what they put in the inbox, whatever became of it.

use std::fs;

use serde_json::{Value, json};

use super::World;
use super::github::Item;

impl World {
    /// A world that stores what it hears and starts no agent.
    pub fn listening(overlay: &str) -> Self {
        let world = Self::with("routing: {enabled: false}");
        world.configure(overlay);
        world
    }

    /// The stored activities, in the order in which they were accepted, without those that only
    /// have a pull request looked at.
    pub fn activities(&self) -> Vec<Value> {
        let path = self.root.join("local/inbox.db");
        let db =
            rusqlite::Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)
                .unwrap();
        let mut query = db.prepare("SELECT activity FROM inbox ORDER BY id").unwrap();
        let rows = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
        let all = rows.map(|row| serde_json::from_str::<Value>(&row.unwrap()).unwrap());
        all.filter(|activity| activity["kind"]["type"] != "pull-changed").collect()
    }

    /// Each as a line, such as `octo/app#1 comment alice: hello`.
    pub fn heard(&self) -> Vec<String> {
        self.activities().iter().map(describe).collect()
    }

    /// The lines of [`Self::heard`] that one `--once` run adds.
    #[track_caller]
    pub fn poll_news(&self) -> Vec<String> {
        let before = if self.root.join("local/inbox.db").exists() { self.heard().len() } else { 0 };
        self.poll_once().ok();
        self.heard().split_off(before)
    }

    /// Writes the record of a live session with linked pull requests, as the Python release would.
    pub fn record_session(&self, item: &Item, pulls: &[&Item], since: &str) {
        let endpoint = json!({"harness": "claude", "status": "active", "createdAt": since, "cwd": self.workdir});
        let sessions: Value = [&item]
            .into_iter()
            .chain(pulls)
            .map(|item| (item.to_string(), endpoint.clone()))
            .collect();
        self.write_record(
            "local",
            item,
            json!({"version": 2, "workItem": item.to_string(), "sessions": sessions}),
        );
    }

    pub fn write_record(&self, folder: &str, item: &Item, record: Value) {
        let name = format!("github-{}-{}.json", item.repo.replace('/', "-"), item.number);
        fs::create_dir_all(self.root.join(folder)).unwrap();
        fs::write(self.root.join(folder).join(name), record.to_string()).unwrap();
    }
}

fn describe(activity: &Value) -> String {
    let (kind, text) =
        (&activity["kind"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
    let detail = match text(&kind["type"]).as_str() {
        "comment" => format!(": {}", text(&kind["body"])),
        "review" => {
            let inline = kind["comments"]
                .as_array()
                .map_or("?".to_owned(), |inline| inline.len().to_string());
            format!(": {} [{inline} inline]", text(&kind["body"]))
        }
        "check" => format!(": {} {}", text(&kind["name"]), text(&kind["conclusion"])),
        "closed" if kind["merged"] == true => ": merged".to_owned(),
        _ => String::new(),
    };
    let (target, actor) = (text(&activity["target"]), activity["actor"].as_str().unwrap_or("-"));
    let actor = actor.trim_start_matches("github:");
    format!("{} {} {actor}{detail}", target.trim_start_matches("github:"), text(&kind["type"]))
}
