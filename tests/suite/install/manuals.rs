//! The installed package's man pages and completions.

use std::fs;

use super::unzipped;
use crate::support::*;

pub fn check_pages(w: &World) {
    let page = |name: &str| unzipped(w, &format!("/usr/share/man/man1/{name}.1.gz"));
    page("the-loop-sessions-start").says("it needs no label");
    page("the-loop-cluster").says("drain").says("is also a program");
    let main = page("the-loop").says(".SH FILES").says(".SH ENVIRONMENT").says("EXIT STATUS");
    let schema = w.cli(&["config", "schema"]).ok().stdout;
    let words = schema.split('"').filter(|word| word.ends_with("_TOKEN") && !word.contains(' '));
    let tokens = Vec::from_iter(words);
    assert!(tokens.contains(&"GH_TOKEN"), "{tokens:?}");
    assert!(tokens.iter().all(|name| main.stdout.contains(name)), "it lacks one of {tokens:?}");

    let files = run(w.command("dpkg").args(["--listfiles", "the-loop"])).ok().stdout;
    for unit in files.lines().filter(|file| file.starts_with("/usr/lib/systemd/user/")) {
        let text = fs::read_to_string(unit).unwrap();
        let pages = text.lines().find_map(|line| line.strip_prefix("Documentation=")).expect(unit);
        for name in pages.split(' ') {
            page(name.trim_start_matches("man:").trim_end_matches("(1)")).says("EXIT STATUS");
        }
    }
}

pub fn check_completions(w: &World) {
    let script = r#"source /usr/share/bash-completion/completions/the-loop
        COMP_WORDS=(the-loop "$@") COMP_CWORD=$#
        $(complete -p the-loop | grep -o '_the[^ ]*') the-loop "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo -n "${COMPREPLY[*]}""#;
    for (typed, offered) in [
        ("logs po", "poller"),
        ("h", "help"),
        ("help h", "help"),
        ("sandbox h", "help"),
        ("units b", ""),
        ("sessions stop --co", "--config"),
        ("status --format j", "json"),
    ] {
        let mut bash = w.command("bash");
        bash.args(["-c", script, "bash"]).args(typed.split(' '));
        assert_eq!(run(&mut bash).ok().stdout, offered, "after {typed:?}");
    }
    for file in ["zsh/vendor-completions/_the-loop", "fish/vendor_completions.d/the-loop.fish"] {
        let script = fs::read_to_string(format!("/usr/share/{file}")).unwrap();
        assert!(script.contains("apparmor") && !script.contains("git-remote"), "{file}");
    }
}
