//! Everything that the CLI prints goes through here.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use clap::ValueEnum;
use serde::Serialize;

use super::progress;
use crate::model::{Context, Result, Time, locked, short_age, text};

static CLOSED: AtomicBool = AtomicBool::new(false);
static HELD: Mutex<Option<Vec<String>>> = Mutex::new(None);

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

/// Prints a line. Once the reader has gone, it prints nothing and the command finishes its work.
pub fn line(text: impl Display) {
    if let Some(held) = locked(&HELD).as_mut() {
        return held.push(text.to_string());
    }
    if let Err(error) = progress::aside(|| writeln!(io::stdout().lock(), "{text}"))
        && !CLOSED.swap(true, Ordering::Relaxed)
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        note(format!("the-loop: cannot write the output: {error}"));
        std::process::exit(1);
    }
}

/// Prints the lines of `work` after it, and none if it fails.
pub fn if_it_succeeds<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    *locked(&HELD) = Some(Vec::new());
    let outcome = work();
    let held = locked(&HELD).take().filter(|_| outcome.is_ok());
    held.into_iter().flatten().for_each(line);
    outcome
}

/// Whether the reader has gone, for commands that would otherwise print for ever.
pub fn is_closed() -> bool {
    CLOSED.load(Ordering::Relaxed)
}

/// Prints a line to standard error, where a failure to print has nowhere to be reported.
pub fn note(text: impl Display) {
    progress::aside(|| writeln!(io::stderr().lock(), "{text}")).ok();
}

pub fn json(value: &impl Serialize) -> Result<()> {
    serde_json::to_string_pretty(value).context(|| "encode the output").map(line)
}

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Warn,
    Bad,
    Quiet,
    Strong,
}

/// Colours text for a terminal, unless `NO_COLOR` is set. Pad it first: colour has no width.
pub fn paint(tone: Tone, text: impl Display) -> String {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    if set("NO_COLOR").is_some()
        || set("TERM").is_some_and(|term| term == "dumb")
        || !io::stdout().is_terminal()
    {
        return text.to_string();
    }
    let style = match tone {
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warn => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Strong => Style::new().bold(),
    };
    format!("{style}{text}{style:#}")
}

/// How long ago, such as `5m`.
pub fn age(time: Time) -> String {
    short_age(Time::now().since(time))
}

pub fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".to_owned())
}

/// Prints aligned columns. Cells may hold outside text, so each is cleaned and kept to one line.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| text::one_line(&cell, 200))).collect();
    let header = header.map(str::to_owned);
    let width =
        |column: usize| rows.iter().chain([&header]).map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let aligned = |row: &[String; N]| {
        let cells: Vec<String> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    line(paint(Tone::Strong, aligned(&header)));
    rows.iter().for_each(|row| line(aligned(row)));
}
