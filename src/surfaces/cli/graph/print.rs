//! Parts of what the `graph` commands print.

use crate::core::graph::Rejected;
use crate::model::text;
use crate::surfaces::cli::output;

pub fn listed(names: &[String]) -> String {
    if names.is_empty() { "nothing".into() } else { text::clean(&names.join(", ")) }
}

pub fn print_details(messages: &[String]) {
    let text = text::clean(&messages.join("\n"));
    text.lines().for_each(|line| output::line(format!("    {line}")));
}

pub fn print_rejected(rejected: &[Rejected]) {
    for Rejected { token, why } in rejected {
        output::note(text::clean(&format!("rejected {token}: {why}")));
    }
}
