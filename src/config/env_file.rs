//! The env file: `[export ]NAME=value` lines, without interpolation.

use std::collections::BTreeMap;
use std::path::Path;

use secrecy::SecretString;

use super::problem::{Problem, Severity};
use super::text;

#[derive(Clone, Debug, Default)]
pub struct EnvFile {
    pub values: BTreeMap<String, SecretString>,
    /// The lines that were skipped. They are never quoted, since they may hold a secret.
    pub warnings: Vec<Problem>,
}

impl EnvFile {
    pub fn parse(file: &Path, bytes: &[u8]) -> Result<Self, Problem> {
        const MOST_WARNINGS: usize = 20;
        let text = text::decode(bytes).map_err(|why| Problem::not_text(file, why))?;
        let mut parsed = Self::default();
        for (index, line) in text.lines().enumerate() {
            match assignment(line) {
                Ok(Some((name, value))) => drop(parsed.values.insert(name.into(), value.into())),
                Err((why, fix)) if parsed.warnings.len() < MOST_WARNINGS => {
                    let skipped =
                        Problem::new(Severity::Warning, file, format!("line skipped: {why}"), fix);
                    parsed.warnings.push(skipped.at_line(Some(index + 1)));
                }
                _ => {}
            }
        }
        Ok(parsed)
    }
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The line that sets `name` to exactly `value`.
pub fn line(name: &str, value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c)) {
        return format!("{name}={value}\n");
    }
    let escaped =
        value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r");
    format!("{name}=\"{escaped}\"\n")
}

/// Why a line cannot be read, and the fix.
type Skipped = (&'static str, &'static str);

fn assignment(line: &str) -> Result<Option<(&str, String)>, Skipped> {
    // A BOM in the middle comes from joining two files.
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let (left, right) = line.split_once('=').ok_or(("it has no `=`", "write it as NAME=value"))?;
    let name = match left.trim_end().split_once(char::is_whitespace) {
        Some((word, name)) if word.eq_ignore_ascii_case("export") => name.trim_start(),
        _ => left.trim_end(),
    };
    if !is_name(name) {
        return Err(("the name is not valid", "use ASCII letters, digits and `_`"));
    }
    Ok(Some((name, value(right)?)))
}

fn value(written: &str) -> Result<String, Skipped> {
    const UNCLOSED: Skipped =
        ("its quote is not closed", "close it, and write a line break as \\n in double quotes");
    let trimmed = written.trim_start();
    let (value, rest) = if let Some(quoted) = trimmed.strip_prefix('\'') {
        quoted.split_once('\'').map(|(value, rest)| (value.to_string(), rest)).ok_or(UNCLOSED)?
    } else if let Some(quoted) = trimmed.strip_prefix('"') {
        unescape(quoted).ok_or(UNCLOSED)?
    } else if trimmed.starts_with(['“', '”', '‘', '’']) {
        return Err(("the value is in curly quotes", "use straight quotes"));
    } else {
        let comment = written
            .match_indices('#')
            .find(|(at, _)| written[..*at].ends_with(char::is_whitespace));
        return Ok(written[..comment.map_or(written.len(), |(at, _)| at)].trim().to_string());
    };
    match rest.trim_start().chars().next() {
        None | Some('#') => Ok(value),
        Some(_) => {
            Err(("text follows the closing quote", "put the whole value in one pair of quotes"))
        }
    }
}

/// The text up to the closing double quote, and what follows that.
fn unescape(quoted: &str) -> Option<(String, &str)> {
    let (mut value, mut rest) = (String::new(), quoted.chars());
    loop {
        match rest.next()? {
            '"' => return Some((value, rest.as_str())),
            '\\' => match rest.next()? {
                'n' => value.push('\n'),
                't' => value.push('\t'),
                'r' => value.push('\r'),
                c @ ('\\' | '"') => value.push(c),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
}
