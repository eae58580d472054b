//! Reading a CLI's screen.

use crate::adapters::tmux::client::Screen;
use crate::model::text;

/// How dialogs name their keys.
const DIALOG_KEYS: [&str; 15] = [
    "enter to confirm",
    "enter to continue",
    "enter to select",
    "enter continue",
    "enter select",
    "press enter",
    "esc to cancel",
    "esc to close",
    "esc to exit",
    "esc to go back",
    "esc to reject",
    "esc back",
    "esc skip",
    "(y/n",
    "[y/n",
];

/// What a CLI says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    Ready,
    Busy,
    /// A dialog is open.
    Waiting,
}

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
    /// Neither an input line nor a dialog that we know, as after an update of the CLI.
    Unknown,
}

/// Reads the screens of Claude Code and Codex, given the row of the input line if there is one.
/// `signal` is the CLI's own word, if that tells of every dialog.
pub fn view_of_tui(
    screen: &Screen,
    glyph: char,
    input_row: Option<usize>,
    signal: Option<&Signal>,
) -> View {
    let cursor = screen.cursor;
    let may_be_choice = |line: &str| signal.is_none() && line.starts_with(glyph);
    let input = match input_row {
        _ if signal == Some(&Signal::Waiting) => Input::Dialog(question(screen)),
        // A placeholder looks like a draft, but leaves the cursor right after the glyph.
        Some(row) if cursor.row == row && cursor.column <= 2 => Input::Empty,
        Some(_) => Input::Draft,
        None if shows_dialog(screen, glyph) => Input::Dialog(question(screen)),
        None if holds_command(screen) => Input::Draft,
        None if screen.upwards().take(12).any(may_be_choice) => Input::Dialog(question(screen)),
        None if screen.upwards().next().is_none() => Input::Hidden,
        None => Input::Unknown,
    };
    let busy = signal == Some(&Signal::Busy)
        || screen.upwards().take(10).any(|line| line.contains("esc to interrupt"));
    View { input, busy }
}

/// The row of an input line that is known by its glyph alone.
pub fn unframed_input(screen: &Screen, glyph: char) -> Option<usize> {
    let row = start_of_paragraph(screen).filter(|&row| screen.lines[row].starts_with(glyph))?;
    let is_on_choice = row != screen.cursor.row && at_cursor(screen).trim().starts_with(glyph);
    (!is_on_choice && !shows_dialog(screen, glyph)).then_some(row)
}

/// Looks only from the cursor down and at the last line, since the conversation may say anything.
fn shows_dialog(screen: &Screen, glyph: char) -> bool {
    let below = screen.lines.iter().skip(screen.cursor.row).map(String::as_str);
    let mut footer = below.chain(screen.upwards().take(1)).map(str::to_lowercase);
    let choice = at_cursor(screen).trim().strip_prefix(glyph).and_then(|it| it.split_once(". "));
    choice.is_some_and(|(number, _)| number.trim().parse::<u8>().is_ok())
        || footer.any(|line| DIALOG_KEYS.iter().any(|keys| line.contains(keys)))
}

/// A paste behind a `!` would be run by a shell, and one behind a `/` by the CLI.
fn holds_command(screen: &Screen) -> bool {
    let first = start_of_paragraph(screen).map(|row| screen.lines[row].as_str());
    first
        .into_iter()
        .chain([at_cursor(screen)])
        .any(|line| line.chars().take_while(|c| !c.is_alphanumeric()).any(|c| c == '!' || c == '/'))
}

/// The nearest row, from the cursor up, that is neither blank nor indented.
fn start_of_paragraph(screen: &Screen) -> Option<usize> {
    let mut above = screen.lines.iter().take(screen.cursor.row + 1);
    above.rposition(|line| line.starts_with(|c: char| !c.is_whitespace()))
}

fn at_cursor(screen: &Screen) -> &str {
    screen.lines.get(screen.cursor.row).map_or("", String::as_str)
}

/// A dialog begins below a rule. One that asks nothing is known by its heading.
fn question(screen: &Screen) -> String {
    let is_rule = |line: &&str| line.starts_with("──") || line.starts_with("▔▔");
    let lines = screen.upwards().take(20).skip_while(is_rule).take_while(|line| !is_rule(line));
    let lines: Vec<&str> = lines.collect();
    let asked = lines.iter().find(|line| line.contains('?')).or(lines.last());
    text::one_line(asked.copied().unwrap_or_default(), 160)
}
