//! Claude Code replaces `@path` by that file's contents, unasked. `\@path` stays text.

use std::path::{Component, Path};

/// Writes `\@` for each `@` that would fetch something, for an agent that works in `cwd`.
pub fn defused(text: &str, cwd: &Path, home: &Path) -> String {
    let mut defused = String::with_capacity(text.len());
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        // Besides a space, Chinese and Japanese punctuation opens a mention.
        let opens =
            previous.is_whitespace() || !(previous.is_ascii() || previous.is_alphanumeric());
        if c == '@' && opens && names(&text[at + 1..]).any(|name| fetches(name, cwd, home)) {
            defused.push('\\');
        }
        defused.push(c);
        previous = c;
    }
    defused
}

/// What the text after an `@` may name: all that is in quotes, or a word less its last punctuation.
fn names(rest: &str) -> impl Iterator<Item = &str> {
    let quoted = rest.strip_prefix('"').and_then(|rest| Some(rest.split_once('"')?.0.trim()));
    let word = rest.split(char::is_whitespace).next().unwrap_or_default();
    let word = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    // What follows a `#` is a range of lines.
    let names = quoted.into_iter().chain([word]).filter_map(|name| name.split('#').next());
    names.filter(|name| !name.is_empty())
}

fn fetches(name: &str, cwd: &Path, home: &Path) -> bool {
    let is_subagent = name.starts_with("agent-") || name.ends_with("(agent)");
    let is_mcp_resource = name.contains(':');
    // The CLI composes accents, expands tabs and folds `..`, so it looks for another name than we.
    let is_rewritten = name.contains(|c: char| !c.is_ascii() || c.is_control())
        || Path::new(name).components().any(|part| part == Component::ParentDir);
    let path = match name.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => home.join(format!(".{rest}")),
        _ => cwd.join(name),
    };
    // Its components, since the CLI also drops a final `/` or `/.` behind a file.
    let exists = || path.components().as_path().symlink_metadata().is_ok();
    is_subagent || is_mcp_resource || is_rewritten || exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_be_fetched_is_guarded() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.txt", "a b"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let plain =
            "@Override, npm i @types/node, @alice: me@a.txt (@a.txt) `@a.txt` \\@a.txt @ @/no/such";
        assert_eq!(defused(plain, folder.path(), folder.path()), plain);
        for fetching in [
            "@a.txt",
            "see\n@a.txt.)!",
            "見て。@a.txt",
            "@a.txt#L1-2",
            "@\"a b\"",
            "@\"a.txt/\"",
            "@/etc/passwd",
            "@\"~\"",
            "@gone/../a.txt",
            "@a\u{200c}.txt",
            "@agent-reviewer",
            "@server:file",
        ] {
            assert_eq!(
                defused(fetching, folder.path(), folder.path()),
                fetching.replace('@', "\\@")
            );
        }
    }
}
