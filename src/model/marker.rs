//! How the-loop recognizes its own comments, which it posts under a person's login.

use std::time::Duration;

use serde_json::json;

use super::{Target, Time, markdown};

const OWN: &str = "<!-- the-loop:agent-comment -->";
const OPENED_BY: &str = "<!-- the-loop:opened-by ";
const SIGNATURE: &str = "🤖 _the-loop, autonomous comment_";

/// A hidden line by which scripts know an item's status comment.
pub const STATUS: &str = "<!-- the-loop:status -->";

/// The event types of an agent's question and of its comment.
pub const ASKED: &str = "session.awaiting_input";
pub const COMMENTED: &str = "comment.agent";

/// How far back a search for a [`receipt`] reaches, since our clock may be ahead of the tracker's.
pub const CLOCK_SKEW: Duration = Duration::from_secs(3600);

/// Ends `body` with the visible signature and the hidden marker.
pub fn sign(body: &str) -> String {
    format!("{}\n\n{SIGNATURE}\n{OWN}\n", body.trim_end())
}

/// A hidden line that lets a retry find the comment that an earlier try may have posted.
pub fn receipt(key: &str) -> String {
    format!("<!-- the-loop:id {} -->", super::digest(key))
}

/// A hidden line that says which bus event a comment records. `actor` maps services to ids.
pub fn envelope(event_type: &str, source: &str, actor: &serde_json::Value) -> String {
    let fields = json!({ "actor": actor, "source": source, "ts": Time::now(), "type": event_type });
    format!("<!-- the-loop:event {} -->", fields.to_string().replace('>', "\\u003e"))
}

/// Whether an [`envelope`] says that these are an agent's own words.
pub fn is_agents(body: &str) -> bool {
    let event_type = |line: &str| {
        let fields = line.strip_prefix("<!-- the-loop:event ")?.strip_suffix(" -->")?;
        let fields: serde_json::Value = serde_json::from_str(fields).ok()?;
        Some(fields["type"].as_str()?.to_owned())
    };
    body.lines().filter_map(event_type).any(|it| it == ASKED || it == COMMENTED)
}

/// A hidden line in the description of a ticket or a pull request that a confined agent opens.
pub fn opened_by(agent: &Target) -> String {
    format!("{OPENED_BY}{agent} -->")
}

/// The agent that [`opened_by`] names. Anyone can write that line, so it must grant nothing.
pub fn opener(description: &str) -> Option<Target> {
    description.rsplit_once(OPENED_BY)?.1.split_once(" -->")?.0.parse().ok()
}

/// Whether any of our hidden lines begins in this text, however it is spaced.
pub fn has_any(text: &str) -> bool {
    text.split("<!--").skip(1).any(|comment| comment.trim_start().starts_with("the-loop:"))
}

/// Whether the-loop wrote this. A person who quotes such a comment, or shows the marker in code,
/// is still heard. An agent that forgets to close a fence does not pass for a person.
pub fn is_own(body: &str) -> bool {
    if !body.contains(OWN) {
        return false;
    }
    let cited = markdown::cited(body);
    body.match_indices(OWN).any(|(at, _)| !cited.iter().any(|range| range.contains(&at)))
}

/// A comment without the signature and hidden lines.
pub fn unsigned(body: &str) -> String {
    let ours = |line: &str| line == SIGNATURE || line.starts_with("<!-- the-loop:");
    let kept: Vec<&str> = body.lines().filter(|line| !ours(line.trim())).collect();
    kept.join("\n").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;
    use crate::model::text::quote;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_markup_hides_our_signature(
            body in "(```|~~~|`|> |- |    |\t|<!--|-->|<pre>|\\[a\\]: |\"|a|\r\n|\n|\n){0,16}",
        ) {
            let posted = format!("{}{}\n", sign(&body), receipt("k"));
            prop_assert!(is_own(&posted));
        }
    }

    #[test]
    fn whatever_we_sign_is_ours() {
        for body in ["done", "```\nunclosed", "> quoted", "```\na\n```", "`", "~~~\n```\n~~~", ""] {
            assert!(is_own(&sign(body)), "{body}");
        }
        assert!(is_own(&format!("inline {OWN}")));
    }

    #[test]
    fn a_person_quoting_us_is_heard() {
        let ours = sign("Which database?");
        for body in [
            format!("{}\n\nPostgres.", quote(&ours)),
            format!("You wrote:\n```\n{ours}```\nWhy?"),
            format!("What does `{OWN}` do?"),
        ] {
            assert!(!is_own(&body), "{body}");
        }
    }

    #[test]
    fn unsigning_leaves_the_words() {
        assert_eq!(unsigned(&format!("{}{}", sign("a\nb"), receipt("k"))), "a\nb");
    }
}
