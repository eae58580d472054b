//! Reading a CLI's screen.

use crate::adapters::tmux::client::Screen;
use crate::model::text;

/// What a screen says about the CLI.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub input: Input,
    /// Whether it shows a turn in progress.
    pub busy: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Empty,
    /// The input line holds text that hasn't been submitted.
    Draft,
    /// A question that Enter would answer.
    Dialog(String),
    /// No input line is drawn.
    Hidden,
}

/// Reads the screens of Claude Code and Codex, given the row of the input line if there is one.
pub fn view_of_tui(screen: &Screen, glyph: char, input_row: Option<usize>) -> View {
    let cursor = screen.cursor;
    let is_choice = |line: &str| line.starts_with(glyph);
    let input = match input_row {
        // A placeholder looks like a draft, but leaves the cursor right after the glyph.
        Some(row) if cursor.row == row && cursor.column <= 2 => Input::Empty,
        Some(_) => Input::Draft,
        None if screen.upwards().take(12).any(is_choice) => Input::Dialog(question(screen)),
        None => Input::Hidden,
    };
    let busy = screen.upwards().take(10).any(|line| line.contains("esc to interrupt"));
    View { input, busy }
}

fn question(screen: &Screen) -> String {
    let asked = screen.upwards().take(20).find(|line| line.contains('?'));
    text::one_line(asked.or(screen.upwards().next()).unwrap_or_default(), 160)
}
