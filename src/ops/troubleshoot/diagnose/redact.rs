//! Takes out of a message what would name the operator, their code or their secrets.

use std::collections::BTreeSet;

use regex_lite::{Captures, Regex, escape};
use secrecy::ExposeSecret;

use crate::config::Config;
use crate::model::text;

/// Shorter values, such as `1` or `yes`, would match everywhere.
const SHORTEST_SECRET: usize = 6;
const LONGEST_MESSAGE: usize = 500;

/// In order: an earlier rule takes what a later one would only take a part of.
const SHAPES: [(&str, &str); 15] = [
    // What another program printed can hold anything.
    (r"(\((exit status|signal): \d+[^:]*\)): .*", "$1"),
    (r"(it exited with status \d+|it was ended by a signal|it has exited): .*", "$1"),
    (r"-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?-----END [A-Z ]*-----|.*)", "<secret>"),
    (r"\b(ghs_|eyJ)[\w-]+(\.[\w-]+)*", "<secret>"),
    (r"\b(gh[pour]_|github_pat_|glpat-|lin_api_|xox[a-z]-|xapp-|sk-)[\w-]+", "<secret>"),
    (r"\b[a-z][a-z+]*://\S*[^\s.,;:)'`]", "<url>"),
    (r"[\w.+-]*@[\w.-]+(:\S+)?", "<address>"),
    (r#""[^"]*"|\B'[^']*'\B"#, "<text>"),
    (r"(\B|~)/[^\s:;,)'`]+", "<path>"),
    (r"(github:)?[^\s/`(]+(/[^\s/]+)+#\d+", "<item>"),
    (r"[^\s/`(<>]+(/[^\s/:;,)`]+)+", "<name>"),
    (r"(\w)=\S+", "$1=<value>"),
    (r"\b([a-z\d-]+\.)+(com|net|org|io|dev|corp|internal|lan|local)\b(\.[a-z]+)*", "<host>"),
    (r"\b(loop|github)-\S+-\d+\b", "<session>"),
    (r"\b[0-9a-f-]{12,}\b|\b[\w+=-]{32,}", "<id>"),
];

pub struct Redactor {
    secrets: Vec<String>,
    shapes: Vec<(Regex, &'static str)>,
    number: Regex,
}

impl Redactor {
    pub fn new(config: &Config) -> Self {
        let variables = config.credential_names() | &config.env_file_names();
        let values =
            variables.iter().flat_map(|name| [config.secret(name), config.saved_secret(name)]);
        let secrets = values.flatten().map(|value| value.expose_secret().to_owned());
        let people = config.routing.authorized_users.iter();
        let people = people.flat_map(|person| person.ids().chain(&person.name)).map(String::as_str);
        let repos = config.repositories_and_projects();
        let repos = repos.flat_map(|repo| [repo.host(), repo.owner(), repo.name()]);
        let names = people.chain(repos).chain([config.instance.name.as_str()]);
        Self::knowing(secrets.collect(), names)
    }

    fn knowing<'a>(mut secrets: Vec<String>, names: impl Iterator<Item = &'a str>) -> Self {
        let compile = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let mut shapes = Vec::from(SHAPES.map(|(pattern, mask)| (compile(pattern), mask)));
        let names: BTreeSet<_> = names.filter(|it| !it.is_empty()).collect();
        let named = |name| (compile(&format!(r"(?i)\b{}\b", escape(name))), "<name>");
        // Backwards, so that `app-web` goes before `app`.
        shapes.extend(names.into_iter().rev().map(named));
        Self {
            secrets,
            shapes,
            number: compile(r"(GitHub |Gitea |GitLab |Jira |Linear |HTTP |status:? )?\d+(\.\d+)*"),
        }
    }

    pub fn apply(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for secret in &self.secrets {
            message = message.replace(secret, "<secret>");
        }
        message = text::one_line(&message, usize::MAX);
        for (shape, mask) in &self.shapes {
            message = shape.replace_all(&message, *mask).into_owned();
        }
        // A status tells failures apart; any other number only tells their occurrences apart.
        let masked = self.number.replace_all(&message, |found: &Captures| match found.get(1) {
            Some(_) => found[0].to_owned(),
            None => "<n>".to_owned(),
        });
        text::shorten(&masked, LONGEST_MESSAGE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_names_someone_goes_and_the_cause_stays() {
        let redactor = Redactor::knowing(vec!["hunter22".into()], ["Alice"].into_iter());
        for (message, redacted) in [
            ("bad token hunter22 or ghp_abc123", "bad token <secret> or <secret>"),
            ("glpat-abc123 and lin_api_abc123", "<secret> and <secret>"),
            ("sent ghs_7_eyJh.eyJp.c2-ln. And eyJh.eyJp.c2ln", "sent <secret>. And <secret>"),
            (
                "a -----BEGIN RSA PRIVATE KEY-----\nMIIE\nab==\n-----END RSA PRIVATE KEY----- b",
                "a <secret> b",
            ),
            ("cut -----BEGIN PRIVATE KEY-----\nMIIE", "cut <secret>"),
            (
                "git clone https://x:y@h.example/a/b.git failed (exit status: 128)",
                "git clone <url> failed (exit status: 128)",
            ),
            (
                "setup failed (exit status: 1): no login for sandbox",
                "setup failed (exit status: 1)",
            ),
            (
                "setup failed (signal: 9 (SIGKILL)): half a line",
                "setup failed (signal: <n> (SIGKILL))",
            ),
            (
                "no agent (it exited with status 1: ask Initech)",
                "no agent (it exited with status 1",
            ),
            ("db.corp.acme.com refused password=Hunter", "<host> refused password=<value>"),
            ("cannot write /home/al/x.json: full", "cannot write <path>: full"),
            ("GitHub 404: acme/site#15 doesn't exist", "GitHub 404: <item> doesn't exist"),
            ("acme/site has no branch 'fix-it'", "<name> has no branch <text>"),
            ("alice (a@b.example) at 10.0.0.7:22", "<name> (<address>) at <n>:<n>"),
            ("no pane loop-github-acme-site-15", "no pane <session>"),
        ] {
            assert_eq!(redactor.apply(message), redacted);
        }
    }
}
