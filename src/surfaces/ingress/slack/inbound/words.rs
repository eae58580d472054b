//! What a Slack message asks for, and its words as they are relayed. Nothing here does I/O.

use crate::core::standing::Verb;
use crate::model::keyword::{self, Command, Reading};
use crate::model::{ItemRef, Repo, permission};

/// `(word, keyword)`, such as `("stop", "the-loop stop")`.
pub type Keywords = [(String, String)];

/// Control words that are no ordinary way to begin a sentence to an agent.
const TAKE_ARGUMENTS: [&str; 3] = ["execute", "add-collaborator", "remove-collaborator"];

/// What follows a mention of the bot that opens `text`.
pub fn after_mention<'a>(text: &'a str, bot: &str) -> Option<&'a str> {
    let (mention, rest) = text.trim_start().strip_prefix("<@")?.split_once('>')?;
    let is_bot = !bot.is_empty() && mention.split('|').next() == Some(bot);
    is_bot.then(|| rest.trim_start_matches([':', ',']).trim())
}

pub fn mentions(text: &str, bot: &str) -> bool {
    ['>', '|'].iter().any(|end| text.contains(&format!("<@{bot}{end}")))
}

/// Reads a reply in a thread. "stop using the old API" is conversation: a command is a whole
/// keyword, as on the ticket, or a control word on its own.
pub fn in_thread(text: &str, is_addressed: bool, keywords: &Keywords) -> Reading {
    let (first, rest) = first_word(text);
    let names_request =
        ["allow", "deny"].contains(&&*first) && permission::split_id(rest).0.is_some();
    let takes_rest = names_request || (is_addressed && TAKE_ARGUMENTS.contains(&first.as_str()));
    if is_control_word(&first, keywords) && (rest.is_empty() || takes_rest) {
        let rest = rest.to_owned();
        return Reading::Command(Command { word: first, rest, next: false });
    }
    keyword::read(text, keywords)
}

#[derive(Debug)]
pub enum Request<'a> {
    Help,
    Status,
    Restart,
    Upgrade,
    New(&'a str),
    StandingList,
    Standing(Verb, &'a str),
    StandingSay(&'a str, &'a str),
    Control(ItemRef, Command),
}

/// Reads the slash command's text, or a mention at the top level.
pub fn request<'a>(
    text: &'a str,
    keywords: &Keywords,
    item_of: impl Fn(&str) -> Option<ItemRef>,
) -> Option<Request<'a>> {
    let (first, rest) = first_word(text);
    Some(match (first.as_str(), rest) {
        ("" | "help", "") => Request::Help,
        ("status", "") => Request::Status,
        ("restart", "") => Request::Restart,
        ("upgrade", "") => Request::Upgrade,
        ("new", _) => Request::New(rest),
        ("standing", _) => return standing(rest),
        (word, _) if is_control_word(word, keywords) => {
            let (item, rest) = split(rest);
            let (word, rest) = (first.clone(), rest.to_owned());
            Request::Control(item_of(item)?, Command { word, rest, next: false })
        }
        _ => return None,
    })
}

fn standing(text: &str) -> Option<Request<'_>> {
    let (verb, rest) = first_word(text);
    Some(match (verb.as_str(), split(rest)) {
        ("" | "list", ("", _)) => Request::StandingList,
        (_, ("", _)) => return None,
        ("start", (name, "")) => Request::Standing(Verb::Start, name),
        ("stop", (name, "")) => Request::Standing(Verb::Stop, name),
        ("restart", (name, "")) => Request::Standing(Verb::Restart, name),
        ("say", (name, words)) if !words.is_empty() => Request::StandingSay(name, words),
        _ => return None,
    })
}

/// Where `[repo:] text` wants its issue.
#[derive(Debug, PartialEq)]
pub enum Wanted<'a> {
    /// The declared repositories with that name.
    Named(Vec<Repo>, &'a str),
    /// An `owner/repo` that is not declared.
    Undeclared(&'a str),
    /// "bug: it crashes" names none.
    Unnamed,
}

pub fn repository<'a>(text: &'a str, declared: &[Repo]) -> Wanted<'a> {
    let (first, rest) = split(text);
    let Some(name) = first.strip_suffix(':') else {
        return Wanted::Unnamed;
    };
    let is_named = |repo: &&Repo| {
        let spellings = [repo.name().to_owned(), repo.full_name(), repo.short(), repo.to_string()];
        spellings.iter().any(|s| s.eq_ignore_ascii_case(name))
    };
    match Vec::from_iter(declared.iter().filter(is_named).cloned()) {
        named if !named.is_empty() => Wanted::Named(named, rest),
        _ if name.parse::<Repo>().is_ok() => Wanted::Undeclared(name),
        _ => Wanted::Unnamed,
    }
}

/// Relayed words must not hide in an HTML comment, or pass for one of the-loop's markers.
pub fn without_hidden_lines(text: &str) -> String {
    text.replace("<!--", "&lt;!--")
}

fn is_control_word(word: &str, keywords: &Keywords) -> bool {
    keywords.iter().any(|(known, _)| known == word)
}

fn split(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (first, rest.trim_start())
}

fn first_word(text: &str) -> (String, &str) {
    let (first, rest) = split(text);
    (first.to_lowercase(), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keywords() -> [(String, String); 4] {
        ["stop", "do", "review", "execute"].map(|w| (w.to_owned(), format!("the-loop {w}")))
    }

    #[test]
    fn a_sentence_that_begins_with_a_control_word_is_conversation() {
        for (text, is_addressed, is_command) in [
            ("Stop", false, true),
            ("the-loop stop, please", false, true),
            ("execute without design", true, true),
            ("execute the migration first", false, false),
            ("stop using the old API", true, false),
            ("do it", true, false),
            ("stop?", false, false),
            ("> stop", false, false),
        ] {
            let reading = in_thread(text, is_addressed, &keywords());
            assert_eq!(matches!(reading, Reading::Command(_)), is_command, "{text}");
        }
    }

    #[test]
    fn a_request_must_be_whole() {
        let read = |text| request(text, &keywords(), |item| item.parse().ok());
        assert!(
            matches!(read("STOP o/r#7 instance:b"), Some(Request::Control(_, c)) if c.rest == "instance:b")
        );
        assert!(matches!(read("standing say a b c"), Some(Request::StandingSay("a", "b c"))));
        for text in ["review the login page", "status page is down", "standing stop", "stop"] {
            assert!(read(text).is_none(), "{text}");
        }
    }

    #[test]
    fn only_a_repository_is_taken_off_the_front() {
        let declared = ["octo/app", "acme/app"].map(|name| name.parse::<Repo>().unwrap());
        let wanted = |text| repository(text, &declared);
        assert_eq!(wanted("Acme/App: Fix"), Wanted::Named(declared[1..].to_vec(), "Fix"));
        assert_eq!(wanted("app: Fix"), Wanted::Named(declared.to_vec(), "Fix"));
        assert_eq!(wanted("evil/repo: Fix"), Wanted::Undeclared("evil/repo"));
        assert_eq!(wanted("bug: it crashes"), Wanted::Unnamed);
    }

    #[test]
    fn only_a_leading_mention_of_the_bot_addresses_it() {
        assert_eq!(after_mention(" <@UBOT|loop>: hi", "UBOT"), Some("hi"));
        assert_eq!(after_mention("<@UBOT2> hi", "UBOT"), None);
        assert_eq!(after_mention("ask <@UBOT>", "UBOT"), None);
    }
}
