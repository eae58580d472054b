//! Markdown for the dashboard, which has no parser of its own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::engine::Engine;
use crate::model::markdown_tree::{Node, tree};
use crate::model::{Error, Result};
use crate::surfaces::api::operation::{Operation, Reach, post};

/// In characters. A tree takes many times the memory of its source.
const LONGEST: usize = 200_000;

pub fn operations() -> Vec<Operation> {
    vec![
        post("/markdown", "read_markdown", "Turn Markdown into trees. It changes nothing.")
            .answers(read)
            .reach(Reach::OnlyHere)
            .read_only(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Sources {
    /// Up to 200,000 characters in all.
    texts: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MarkdownTrees")]
struct Trees {
    /// One for each text.
    trees: Vec<Node>,
}

fn read(_: &Engine, Sources { texts }: Sources) -> Result<Trees> {
    if texts.iter().map(|text| text.chars().count().max(1)).sum::<usize>() > LONGEST {
        return Err(Error::invalid(format!("that is over {LONGEST} characters; send fewer texts")));
    }
    Ok(Trees { trees: texts.iter().map(|text| tree(text)).collect() })
}
