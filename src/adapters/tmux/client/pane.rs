//! Finding, reading, starting and removing panes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::commands::{Commands, exactly, is_plain, unexpanded};
use super::marks::{Marks, SENT, STEP};
use super::screen::{Cursor, Screen};
use super::server::Server;
use crate::model::{Result, Time};
use crate::sys::process_stat::Stat;

/// A program sets it, and might put our separator in it.
const TITLE: &str = "s/[|]/ /:pane_title";
const FIELDS: [&str; 18] = [
    "pane_id",
    "pane_pid",
    "pane_dead",
    "pane_dead_status",
    "pane_dead_signal",
    "pane_dead_time",
    "window_activity",
    "session_attached",
    "window_active",
    "pane_active",
    "cursor_x",
    "cursor_y",
    "cursor_flag",
    STEP,
    SENT,
    TITLE,
    "session_name",
    "session_path",
];
/// tmux takes 16 KiB of arguments.
const MOST_NAMED: usize = 32;
const SCREEN_FOLLOWS: &str = "screen";

#[derive(Clone, Debug)]
pub struct Pane {
    pub server: Server,
    pub session: String,
    /// The folder that the session was created in.
    pub folder: PathBuf,
    pub pid: i32,
    pub dead: bool,
    /// tmux doesn't always learn how a process ended.
    pub exit_status: Option<i32>,
    pub killed: bool,
    pub died_at: Option<Time>,
    /// When it last printed, to the second.
    pub active_at: Time,
    /// Whether a person has the session on their terminal.
    pub attached: bool,
    pub title: String,
    pub marks: Marks,
    pub(super) id: u32,
    in_front: bool,
    cursor: Cursor,
}

/// A process to start in a session's pane.
pub struct Spawn<'a> {
    pub session: &'a str,
    pub folder: &'a Path,
    pub argv: &'a [OsString],
    /// Marked as sent, in the command list that starts the process.
    pub marker: &'a str,
    pub remain_on_exit: bool,
}

impl Server {
    /// The pane of each session, by the session's name.
    pub fn panes(&self) -> Result<HashMap<String, Pane>> {
        let listed = self.ask_briefly(&Commands::of(["list-panes", "-a", "-F", &format()]))?;
        Ok(self.choose_panes(&listed.unwrap_or_default()))
    }

    /// At least the panes of these sessions. Among hundreds, a few cost the server half of all.
    pub fn panes_in(&self, sessions: &[&str]) -> Result<HashMap<String, Pane>> {
        // A name goes into a format as it is.
        if sessions.len() > MOST_NAMED || !sessions.iter().all(|name| is_plain(name)) {
            return self.panes();
        }
        let filter = format!("#{{m:*/#{{session_name}}/*,/{}/}}", sessions.join("/"));
        let list = Commands::of(["list-panes", "-a", "-f", &filter, "-F", &format()]);
        Ok(self.choose_panes(&self.ask_briefly(&list)?.unwrap_or_default()))
    }

    /// By session, a little of each pane's state and when it last printed. For a few hundred panes
    /// this costs the server much less than [`Self::panes`].
    pub fn outlines(&self) -> Result<HashMap<String, Vec<(String, Time)>>> {
        let format = "#{session_name}|#{window_activity}|#{pane_pid} #{pane_dead} \
                      #{session_attached} #{=-8:pane_title}";
        let listed = self.ask_briefly(&Commands::of(["list-panes", "-a", "-F", format]))?;
        let mut outlines = HashMap::<_, Vec<_>>::new();
        for line in listed.unwrap_or_default().lines() {
            if let [session, active_at, state] = Vec::from_iter(line.splitn(3, '|'))[..] {
                let active_at = Time::from_seconds(active_at.parse().unwrap_or(0));
                outlines.entry(session.to_owned()).or_default().push((state.to_owned(), active_at));
            }
        }
        Ok(outlines)
    }

    /// A session's pane and what it shows, in one call unless a person has opened another.
    pub fn look(&self, session: &str) -> Result<Option<(Pane, Screen)>> {
        let target = exactly(session);
        let commands = Commands::of(["list-panes", "-s", "-t", &target, "-F", &format()])
            .then(["display-message", "-p", SCREEN_FOLLOWS])
            .then(["capture-pane", "-p", "-t", &target]);
        let answer = self.ask(&commands)?.unwrap_or_default();
        let Some((listed, text)) = answer.split_once(&format!("\n{SCREEN_FOLLOWS}\n")) else {
            return Ok(None);
        };
        let Some(pane) = self.choose_panes(listed).remove(session) else {
            return Ok(None);
        };
        let screen = if pane.in_front { Screen::new(text, pane.cursor) } else { pane.screen()? };
        Ok(Some((pane, screen)))
    }

    /// A person may add panes to a session. Ours is the one with marks, else the oldest.
    fn choose_panes(&self, listed: &str) -> HashMap<String, Pane> {
        let mut panes: Vec<Pane> = listed.lines().filter_map(|line| self.parse(line)).collect();
        panes.sort_by_key(|pane| (pane.marks.any(), std::cmp::Reverse(pane.id)));
        panes.into_iter().map(|pane| (pane.session.clone(), pane)).collect()
    }

    fn parse(&self, line: &str) -> Option<Pane> {
        let values: HashMap<_, _> =
            FIELDS.into_iter().zip(line.splitn(FIELDS.len(), '|')).collect();
        let text = |name| values.get(name).copied();
        let is_on = |name| text(name).is_some_and(|value| value != "0");
        let time = |name| Some(Time::from_seconds(text(name)?.parse().ok()?));
        Some(Pane {
            server: self.clone(),
            session: text("session_name")?.to_owned(),
            folder: text("session_path")?.into(),
            pid: text("pane_pid")?.parse().ok()?,
            dead: is_on("pane_dead"),
            exit_status: text("pane_dead_status")?.parse().ok(),
            killed: !text("pane_dead_signal")?.is_empty(),
            died_at: time("pane_dead_time"),
            active_at: time("window_activity")?,
            attached: is_on("session_attached"),
            title: text(TITLE)?.to_owned(),
            marks: Marks::new(text(STEP)?, text(SENT)?),
            id: text("pane_id")?.strip_prefix('%')?.parse().ok()?,
            in_front: is_on("window_active") && is_on("pane_active"),
            cursor: Cursor {
                column: text("cursor_x")?.parse().ok()?,
                row: text("cursor_y")?.parse().ok()?,
                visible: is_on("cursor_flag"),
            },
        })
    }

    /// Starts a process in the session, reusing its dead pane so that whoever watches it stays
    /// attached. tmux refuses if another process got there first.
    pub fn spawn(&self, spawn: &Spawn, existing: Option<&Pane>) -> Result<()> {
        let remain = if spawn.remain_on_exit { "on" } else { "off" };
        let options = Commands::of(["set-option", "-g", "remain-on-exit", remain])
            .then(["set-option", "-g", "history-limit", "10000"])
            .then(["set-option", "-s", "focus-events", "on"]);
        let session = exactly(spawn.session);
        let (start, target) = match existing {
            Some(pane) if pane.marks.any() => {
                (options.then(["respawn-pane", "-t", &pane.target()]), pane.target())
            }
            Some(_) => (options.then(["new-window", "-t", &session]), session),
            None => {
                let new = ["new-session", "-d", "-E", "-x", "160", "-y", "50", "-s", spawn.session];
                (options.then(new), session)
            }
        };
        let start = start.with(["-c"]).with([unexpanded(spawn.folder)]).with(spawn.argv);
        // Neither the last process's title nor its last words may pass for this one's.
        let start = start.then(["select-pane", "-T", "", "-t", &target]).then([
            "clear-history",
            "-t",
            &target,
        ]);
        let commands = Marks::begin(start, &target, spawn.marker);
        self.run(&commands)?.success("tmux").map(drop)
    }
}

impl Pane {
    pub(super) fn target(&self) -> String {
        format!("%{}", self.id)
    }

    pub fn live_pid(&self) -> Option<i32> {
        (!self.dead).then_some(self.pid)
    }

    /// Whether someone is attached who can type, and not only watch.
    pub fn has_typist(&self) -> Result<bool> {
        if !self.attached {
            return Ok(false);
        }
        let target = exactly(&self.session);
        let list = Commands::of(["list-clients", "-t", &target, "-F", "#{client_readonly}"]);
        Ok(self.server.ask(&list)?.unwrap_or_default().lines().any(|line| line == "0"))
    }

    /// Whether the process ended by itself, and not well.
    pub fn has_failed(&self) -> bool {
        self.dead && !self.killed && self.exit_status != Some(0)
    }

    /// Whether the process ended by itself, and well. tmux may have left it unreaped.
    pub fn has_left(&self) -> bool {
        let as_zombie = || Stat::of(self.pid)?.wait_status();
        self.dead && !self.killed && self.exit_status.or_else(as_zombie) == Some(0)
    }

    pub fn screen(&self) -> Result<Screen> {
        self.capture("0")
    }

    /// The screen with some history, into which a process's last words may have scrolled.
    pub fn last_words(&self) -> Result<Screen> {
        self.capture("-20")
    }

    fn capture(&self, first_line: &str) -> Result<Screen> {
        let capture = Commands::of(["capture-pane", "-p", "-S", first_line, "-t", &self.target()]);
        let text = self.server.ask_briefly(&capture)?.unwrap_or_default();
        Ok(Screen::new(&text, self.cursor))
    }

    /// Keeps the pane for reading after its process has ended.
    pub fn keep(&self) -> Result<()> {
        let keep = ["set-option", "-p", "-t", &self.target(), "remain-on-exit", "on"];
        self.server.ask(&Commands::of(keep)).map(drop)
    }

    pub fn remove_session(&self) -> Result<()> {
        let remove = Commands::of(["kill-session", "-t", &exactly(&self.session)]);
        self.server.ask(&remove).map(drop)
    }
}

fn format() -> String {
    FIELDS.map(|field| format!("#{{{field}}}")).join("|")
}
