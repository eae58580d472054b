//! Takes the secrets that we know out of text that is to be posted.

use std::sync::LazyLock;

use regex_lite::Regex;
use secrecy::ExposeSecret;

use super::Config;
use crate::model::permission;

/// Shorter values, such as `1` or `debug`, would match everywhere.
const SHORTEST: usize = 8;

static INSTALLATION_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bghs_[\w-]{20,}(\.[\w-]+)*"));

fn pattern(shape: &str) -> Regex {
    Regex::new(shape).expect("the pattern is valid")
}

impl Config {
    /// Names each credential in place of its value.
    pub fn without_credentials(&self, text: &str) -> String {
        let masked = self.masked(text, self.credential_names().iter());
        // An App's tokens are made as they are needed, so only their shape is known.
        INSTALLATION_TOKEN.replace_all(&masked, "⟨a token⟩").into_owned()
    }

    /// Also what the env file sets and what agents are passed, and whatever looks like a token.
    pub fn without_secrets(&self, text: &str) -> String {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\b(gh[pour]_|github_pat_|glpat-|lin_api_|xox[a-z]-|xapp-|sk-ant-|sk-proj-)[\w-]{20,}",
            )
        });
        // Only lines of base64, so that no command can hide between the two markers.
        static KEY: LazyLock<Regex> = LazyLock::new(|| {
            let (kind, gap) = ("[A-Z ]*PRIVATE KEY-----", r"(\s|\\[nr])+");
            let (line, last) = ("[A-Za-z0-9+/=]{64,76}", "[A-Za-z0-9+/=]+");
            pattern(&format!(
                "-----BEGIN {kind}({gap}{line})+(({gap}{last})?{gap}-----END {kind})?"
            ))
        });
        let withheld = self.withheld_names();
        let passed = self.env.session_passthrough.iter();
        let passed = passed.filter(|name| !["PATH", "HOME"].contains(&name.as_str()));
        let masked = self.masked(text, withheld.iter().chain(passed));
        let masked = KEY.replace_all(&masked, "⟨a private key⟩");
        let masked = INSTALLATION_TOKEN.replace_all(&masked, "⟨a token⟩");
        TOKEN.replace_all(&masked, "⟨a token⟩").into_owned()
    }

    fn masked<'a>(&self, text: &str, names: impl Iterator<Item = &'a String>) -> String {
        let mut known = Vec::new();
        for name in names {
            for value in [self.secret(name), self.saved_secret(name)].into_iter().flatten() {
                let quoted = serde_json::Value::from(value.expose_secret()).to_string();
                // As it reads inside JSON, and line by line, since a key's lines may be indented.
                let spellings = value.expose_secret().lines().chain([&quoted[1..quoted.len() - 1]]);
                known.extend(spellings.map(|it| (permission::revealed(it.trim()), name)));
            }
        }
        // A key that can't be read is in no text of ours, and `doctor` names it.
        let (key, key_name) =
            (self.app_key().and_then(|key| key.read().ok()), "the App's key".into());
        let lines = key.iter().flat_map(|key| key.expose_secret().lines());
        let lines = lines.filter(|line| !line.starts_with("-----"));
        known.extend(lines.map(|line| (line.trim().to_owned(), &key_name)));
        let cluster_name = "the cluster's credentials".into();
        let files = self.cluster.secret_files().filter_map(|file| super::text::read(file).ok()?);
        for bytes in files {
            let text = String::from_utf8_lossy(&bytes);
            // The rest is markers and prose.
            let is_key = |line: &&str| !line.starts_with(['-', '*']) && !line.contains(' ');
            let lines = text.lines().map(str::trim).filter(is_key);
            known.extend(lines.map(|line| (line.to_owned(), &cluster_name)));
        }
        known.retain(|(value, _)| value.len() >= SHORTEST);
        known.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        let mask = |text: String, (value, name): (String, &String)| {
            text.replace(&value, &format!("⟨value of {name}⟩"))
        };
        known.into_iter().fold(text.to_owned(), mask)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ConfigSource;

    #[test]
    fn keys_and_installation_tokens_go_and_a_command_between_markers_stays() {
        let folder = tempfile::tempdir().unwrap();
        let pem = |body: &str| {
            format!("-----BEGIN RSA PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----")
        };
        let (ours, other) = ("A+b/".repeat(16), format!("{0}\n{0}\nZg==", "C9d/".repeat(16)));
        std::fs::write(folder.path().join("key.pem"), pem(&ours)).unwrap();
        let source = ConfigSource::named(&folder.path().join("config.yaml")).unwrap();
        let text = b"integrations: {github: {app: {id: 7, keyFile: key.pem}}}";
        let config = Config::from_bytes(&source, Some(text)).unwrap();

        let token = "ghs_7_eyJhbGciOiJFUzI1NiJ9.eyJpc3MiOiI3In0.c2ln-bm_F0";
        let masked = config.without_credentials(&format!("echo {ours} {token}. Done"));
        assert_eq!(masked, "echo ⟨value of the App's key⟩ ⟨a token⟩. Done");
        for token in [token, "glpat-0123456789abcdefghij", "lin_api_0123456789abcdefghij"] {
            assert_eq!(config.without_secrets(token), "⟨a token⟩");
        }
        for key in [pem(&other), pem(&other).replace('\n', "\\n")] {
            assert_eq!(config.without_secrets(&format!("'{key}' > k")), "'⟨a private key⟩' > k");
        }
        for command in [pem("rm -rf ~"), pem(&format!("{other}\nrm -rf ~"))] {
            assert!(config.without_secrets(&command).contains("rm -rf ~"));
        }
    }
}
