//! The words with which a pull request closes an item once it is merged.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::{ItemRef, Repo};

/// The items that `text` names as in `Fixes #7`. A bare number is one of `repo`.
pub fn items(repo: &Repo, text: &str) -> impl Iterator<Item = ItemRef> {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[:\s]+(?:(?:#|GH-)(\d+)|([\w.-]+/[\w.-]+#\d+|https?://[\w.:-]+/[\w.-]+/[\w.-]+/(?:issues|pulls?)/\d+))\b";
        Regex::new(pattern).expect("the pattern is valid")
    });
    CLOSING.captures_iter(text).filter_map(|found: Captures| match (found.get(1), found.get(2)) {
        (Some(number), _) => {
            number.as_str().parse().ok().filter(|&number| number > 0).map(|it| repo.item(it))
        }
        (_, other) => ItemRef::parse(other?.as_str(), repo).ok(),
    })
}
