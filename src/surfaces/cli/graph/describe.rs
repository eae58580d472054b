//! `the-loop graph show` and `the-loop graph loops`.

use clap::ValueEnum;

use super::place::Place;
use crate::core::engine::Engine;
use crate::core::loops;
use crate::model::Result;
use crate::surfaces::cli::output::{self, Format};

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Drawing {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Mermaid,
}

pub(super) fn show(
    engine: &Engine,
    place: &Place,
    graph: Option<String>,
    pr: Option<u64>,
    format: Drawing,
) -> Result<bool> {
    let (repo, spec_dir) = (place.checkout(engine, "")?, place.spec_dir.clone());
    let shown = loops::show(
        &engine.config(),
        &loops::ShowRequest { repo, graph, pr, pr_repo: None, spec_dir },
    )?;
    match format {
        Drawing::Json => output::json(&shown)?,
        Drawing::Mermaid => output::line(shown.mermaid()),
        Drawing::Text => {
            let rows = shown.nodes.iter().map(|node| {
                let edges =
                    shown.edges.iter().filter(|edge| edge.from == node.id && edge.on != "skipped");
                let edges: Vec<String> =
                    edges.map(|edge| format!("{} → {}", edge.on, edge.to)).collect();
                let marks = [
                    (node.required, "required"),
                    (node.opt_in, "opt-in"),
                    (node.skippable, "skippable"),
                    (node.terminal, "terminal"),
                ];
                let mark = marks.iter().find(|(holds, _)| *holds).map_or("", |(_, mark)| mark);
                [
                    node.id.clone(),
                    node.actor.name().into(),
                    mark.into(),
                    node.produces.join(", "),
                    edges.join("; "),
                ]
            });
            output::table(["node", "actor", "kind", "produces", "next"], rows);
        }
    }
    Ok(true)
}

pub(super) fn loops(engine: &Engine, format: Format) -> Result<bool> {
    let loops: Vec<loops::Loop> = loops::loops(&engine.config());
    if format == Format::Json {
        output::json(&loops)?;
    } else {
        let rows = loops.iter().map(|it| {
            let about = if it.error.is_some() { "INVALID" } else { &it.description };
            [it.name.clone(), it.keywords.join(", "), about.to_owned()]
        });
        output::table(["loop", "started by", "for"], rows);
        loops.iter().filter_map(|it| it.error.as_ref()).for_each(output::note);
    }
    Ok(loops.iter().all(|it| it.error.is_none()))
}
