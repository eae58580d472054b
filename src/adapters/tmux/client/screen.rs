//! What a pane shows.

#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    pub column: usize,
    pub row: usize,
    pub visible: bool,
}

#[derive(Clone, Debug)]
pub struct Screen {
    pub lines: Vec<String>,
    pub cursor: Cursor,
}

impl Screen {
    pub fn new(text: &str, cursor: Cursor) -> Self {
        let lines = text.lines().map(str::to_owned).collect();
        Self { lines, cursor }
    }

    /// The lines that hold anything, trimmed, from the bottom up.
    pub fn upwards(&self) -> impl Iterator<Item = &str> {
        let lines = self.lines.iter().rev().map(|line| line.trim());
        lines.filter(|line| !line.is_empty())
    }

    /// Of a dead pane: the same, without the line that tmux adds.
    pub fn last_lines(&self) -> impl Iterator<Item = &str> {
        self.upwards().filter(|line| !line.starts_with("Pane is dead"))
    }
}
