//! Screens as Claude Code and Codex draw them, and as a later version might.

use std::sync::Arc;

use super::*;
use crate::adapters::tmux::client::{Cursor, Screen};
use crate::config::{Config, ConfigSource};

/// `▮` is a hidden cursor, and `▯` one that shows.
fn screen(drawn: &str) -> Screen {
    let found = drawn.lines().enumerate().find_map(|(row, line)| {
        let column = line.chars().position(|c| c == '▮' || c == '▯')?;
        Some(Cursor { row, column, visible: line.contains('▯') })
    });
    Screen::new(&drawn.replace(['▮', '▯'], ""), found.unwrap())
}

fn input(harness: &str, drawn: &str, signal: Option<Signal>) -> Input {
    let scratch = tempfile::tempdir().unwrap();
    let source = ConfigSource::named(&scratch.path().join("config.yaml")).unwrap();
    let config = Arc::new(Config::from_bytes(&source, Some(b"state: {root: state}")).unwrap());
    named(config, harness, Home::Operators).view(&screen(drawn), signal.as_ref()).input
}

#[test]
fn an_input_line_is_found_with_or_without_its_rules() {
    for (drawn, expected) in [
        ("● Done\n───\n❯ ▮\n───\n  ? for shortcuts", Input::Empty),
        ("● Press enter to go on\n  ❯ 1. Yes\n❯ ▮\n  ? for shortcuts", Input::Empty),
        ("❯ one\n  two▮\n  ? for shortcuts", Input::Draft),
        ("───\n! ▮\n───\n  ! for shell mode", Input::Draft),
        ("│ > /mod▮\n  ? for shortcuts", Input::Draft),
        ("● Done\n│ > ▮\n  ? for shortcuts", Input::Unknown),
        ("▮", Input::Hidden),
    ] {
        assert_eq!(input("claude", drawn, None), expected, "{drawn}");
    }
}

#[test]
fn a_dialog_is_known_by_its_screen_alone() {
    for (harness, drawn, asks) in [
        ("claude", "❯ Why?\n───\n  No checks\n▮  enter to stay · esc to cancel", "No checks"),
        ("claude", "❯ Go\n Proceed?\n ▮❯ No\n   Yes", "Proceed?"),
        ("claude", "Proceed?\n❯ ▮1. Yes\n  2. No", "Proceed?"),
        ("codex", "  Update available\n› 1. Now\n  enter continue\n ▮", "Update available"),
        ("codex", "  Select a model\n› Small\n  Large▮", "Select a model"),
    ] {
        let signal = (harness == "codex").then_some(Signal::Ready);
        assert_eq!(input(harness, drawn, signal), Input::Dialog(asks.into()), "{drawn}");
    }
}

#[test]
fn the_clis_own_word_comes_before_its_screen() {
    let said = |drawn, signal| input("claude", drawn, Some(signal));
    assert_eq!(said("Something new▮", Signal::Waiting), Input::Dialog("Something new".into()));
    assert!(matches!(said("───\n❯ ▮\n───", Signal::Waiting), Input::Dialog(_)));
    assert_eq!(said("● Done\n ❯ ▮", Signal::Ready), Input::Unknown);
}

#[test]
fn only_a_fault_of_the_conversation_counts_against_it() {
    for (words, expected) in [
        ("No conversation found with session ID: 1b01", Exit::ConversationLost),
        ("ERROR: No saved session found with ID 1b01.", Exit::ConversationLost),
        ("Invalid API key · Please run /login", Exit::Other),
        ("Your session is not valid. Sign in again.", Exit::Other),
        ("error: unknown option '--resume'", Exit::Other),
        ("ENOSPC: no space left on device, mkdir '/h/.claude/session-env'", Exit::Other),
        ("Failed to resume session 1b01", Exit::Unclear),
        ("", Exit::Unclear),
    ] {
        assert_eq!(exit_of(&screen(&format!("{words}\nPane is dead (status 1)▮"))), expected);
    }
}
