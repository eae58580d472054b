//! Keeps a suggested command aimed at the config that this one was given.

use std::path::Path;

const PROGRAM: &str = "the-loop ";

/// Adds `--config` to each of our commands in `text`. What is in backticks may be a comment to
/// write, and stays as it is.
pub fn with_config(text: &str, config: &Path, definition: &clap::Command) -> String {
    let path = config.to_string_lossy();
    let Ok(path) = shlex::try_quote(&path) else {
        return text.to_owned();
    };
    let mut pieces = text.split(PROGRAM);
    let mut written = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let verb = piece.split([' ', ',', ';']).next().unwrap_or_default();
        let opens_a_word = written.is_empty() || written.ends_with(' ');
        written += PROGRAM;
        if opens_a_word && definition.find_subcommand(verb).is_some() {
            written += &format!("-c {path} ");
        }
        written += piece;
    }
    written
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::surfaces::cli::commands::Arguments;

    #[test]
    fn only_commands_get_the_flag() {
        let aimed = |text| with_config(text, Path::new("/a b.yaml"), &Arguments::command());
        assert_eq!(
            aimed("the-loop units install && the-loop start"),
            "the-loop -c '/a b.yaml' units install && the-loop -c '/a b.yaml' start"
        );
        for prose in ["comment `the-loop start`", "give the-loop an account", "ls .the-loop logs"] {
            assert_eq!(aimed(prose), prose);
        }
    }
}
