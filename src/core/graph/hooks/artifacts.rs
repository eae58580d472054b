//! The hooks that read what an agent wrote.

use crate::core::graph::artifact;
use crate::core::graph::definition::{Artifacts, Node};
use crate::core::graph::run::Run;
use crate::core::graph::verdict::{Status, Verdict};
use crate::model::{Result, markdown, text};

impl Artifacts {
    fn faults(&self, text: &str) -> Vec<String> {
        let (body, mut faults) = (artifact::body(text), Vec::new());
        for title in &self.sections {
            match markdown::section_is_filled(body, title) {
                None => faults.push(format!("has no section \"{title}\"")),
                Some(false) => faults.push(format!("has nothing under \"{title}\"")),
                Some(true) => {}
            }
        }
        let open: Vec<_> = markdown::checkboxes(body).filter(|(ticked, _)| !ticked).collect();
        if let (Some(_), [(_, first), ..]) = (self.checkmarks, &open[..]) {
            let first = text::code_span(first, 80);
            faults.push(format!("has {} unticked item(s), the first being {first}", open.len()));
        }
        let is_locked = artifact::front_matter(text, "status") == Some("approved");
        match self.locked {
            Some(true) if !is_locked => faults.push("has not been approved".into()),
            Some(false) if is_locked => faults.push("is marked as approved already".into()),
            _ => {}
        }
        for (key, value) in &self.front_matter {
            if artifact::front_matter(text, key) != Some(value) {
                faults.push(format!("needs `{key}: {value}` in its front matter"));
            }
        }
        faults
    }
}

pub fn validate(run: &Run, node: &Node, rules: &Artifacts) -> Result<Verdict> {
    let mut faults = Vec::new();
    let mut outcome = None;
    for names in run.files_owed(node, rules) {
        let shown = run.folder.shown(&names.replace('|', " or "));
        match &run.read_any(names)?[..] {
            [] if node.optional => outcome.clone_from(&rules.absent_outcome),
            [] => faults.push(format!("{shown} is missing")),
            [(name, text)] => {
                let shown = run.folder.shown(name);
                faults.extend(rules.faults(text).iter().map(|fault| format!("{shown} {fault}")));
            }
            _ => faults.push(format!("keep only one of {shown}")),
        }
    }
    Ok(Verdict { outcome, ..Verdict::unless(Status::Block, faults) })
}

fn produced<'a>(run: &Run, node: &'a Node) -> Result<Vec<(&'a str, String)>> {
    let found = node.produces.iter().map(|names| run.read_any(names));
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

pub fn lint(run: &Run, node: &Node, longest: Option<usize>) -> Result<Verdict> {
    let mut faults = Vec::new();
    for (name, text) in produced(run, node)? {
        let shown = run.folder.shown(name);
        let diagrams = artifact::diagram_faults(&text);
        faults.extend(diagrams.iter().map(|fault| format!("{shown}: {fault}")));
        if let Some(longest) = longest
            && let Some(index) = text.lines().position(|line| line.chars().count() > longest)
        {
            faults.push(format!("{shown}: line {} is over {longest} characters long", index + 1));
        }
    }
    Ok(Verdict::unless(Status::Block, faults))
}

/// What the upstream artifact raises, this node's must take up.
pub fn boundaries(run: &Run, node: &Node, upstream: &str, markers: &[String]) -> Result<Verdict> {
    let names = |files: &[(&str, String)], marker: &str| {
        let marker = marker.to_lowercase();
        files.iter().any(|(_, text)| text.to_lowercase().contains(&marker))
    };
    let (theirs, ours) = (run.read_any(upstream)?, produced(run, node)?);
    let dropped = markers.iter().filter(|marker| names(&theirs, marker) && !names(&ours, marker));
    let (upstream, here) = (upstream.replace('|', " or "), node.produces.join(", "));
    let faults =
        dropped.map(|marker| format!("{upstream} speaks of \"{marker}\" and {here} does not"));
    Ok(Verdict::unless(Status::Block, faults.collect()))
}
