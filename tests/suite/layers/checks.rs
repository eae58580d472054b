//! The rules. Each returns its faults, in words.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::imports::{Import, Target};
use super::source::{Module, Path};

/// Crates that belong to some folders alone.
const CONFINED: [(&str, &[&str]); 6] = [
    ("rusqlite", &["store"]),
    ("serde_yaml", &["config"]),
    ("sd_notify", &["sys/systemd"]),
    ("libsystemd", &["sys/systemd"]),
    ("clap", &["surfaces/cli", "surfaces/daemon"]),
    ("axum", &["surfaces"]),
];

const VENDOR_WORDS: [&str; 4] = ["github", "slack", "tmux", "pane"];

fn is_in(module: &[String], folder: &str) -> bool {
    module.starts_with(&Vec::from_iter(folder.split('/').map(str::to_owned)))
}

/// Within one folder, the import that leads from each module to each other.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Import>>;

/// In each folder, the child modules and the folder's own code must not import in a circle.
pub fn cycles(imports: &[Import]) -> Vec<String> {
    let mut folders: BTreeMap<&[String], Graph> = BTreeMap::new();
    for import in imports {
        let Some(home) = import.home().filter(|home| **home != import.from) else { continue };
        let depth =
            import.from.iter().zip(home).take_while(|(ours, theirs)| ours == theirs).count();
        let [from, to] =
            [&import.from, home].map(|path| path.get(depth).map_or("self", |name| name));
        let graph = folders.entry(&home[..depth]).or_default();
        graph.entry(from).or_default().entry(to).or_insert(import);
    }
    let mut faults = Vec::new();
    for (folder, graph) in &folders {
        let mut shown = BTreeSet::new();
        for (from, to) in graph.iter().flat_map(|(from, ends)| ends.keys().map(|to| (*from, *to))) {
            let Some(back) = shortest_way(graph, to, from) else { continue };
            if shown.contains(&(from, to)) {
                continue;
            }
            let cycle = [vec![from], back].concat();
            let mut fault = format!("cycle in src/{}: {}", folder.join("/"), cycle.join(" -> "));
            for edge in cycle.windows(2) {
                shown.insert((edge[0], edge[1]));
                fault += &format!("\n    {}", graph[edge[0]][edge[1]]);
            }
            faults.push(fault);
        }
    }
    faults
}

fn shortest_way<'a>(graph: &Graph<'a>, start: &'a str, end: &str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::from([start]);
    let mut ways = VecDeque::from([vec![start]]);
    while let Some(way) = ways.pop_front() {
        let last = *way.last()?;
        if last == end {
            return Some(way);
        }
        let next = graph.get(last).into_iter().flat_map(BTreeMap::keys);
        ways.extend(next.filter(|next| seen.insert(next)).map(|next| [&way[..], &[next]].concat()));
    }
    None
}

/// The folders of each layer, from the top, as the document's table lists them.
pub fn layers(document: &str) -> Vec<Vec<&str>> {
    let table = document.lines().skip_while(|line| !line.starts_with("| Layer")).skip(2);
    let rows = table.take_while(|line| line.starts_with('|'));
    rows.map(|row| {
        let names = row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2);
        names.map(|name| name.trim_end_matches(".rs")).collect()
    })
    .collect()
}

/// Imports run down the table, no adapter imports another, and surfaces keep away from tmux.
pub fn directions(
    modules: &BTreeMap<Path, Module>,
    imports: &[Import],
    layers: &[Vec<&str>],
) -> Vec<String> {
    let layer = |module: &Path| match module.first() {
        None => Some(0),
        Some(folder) => layers.iter().position(|layer| layer.contains(&folder.as_str())),
    };
    let unplaced = modules.keys().filter(|module| layer(module).is_none());
    let mut faults = BTreeSet::from_iter(
        unplaced.map(|module| format!("the table gives {} no layer", module[0])),
    );
    for import in imports {
        let from = &import.from;
        let broken_rule = import.home().into_iter().chain(&import.through).find_map(|to| {
            let are_adapters = [from, to].iter().all(|m| m.len() > 1 && is_in(m, "adapters"));
            let may_use_tmux = !is_in(from, "surfaces") || is_in(from, "surfaces/cli/hook");
            if layer(to).zip(layer(from)).is_some_and(|(theirs, ours)| theirs < ours) {
                Some("a higher layer")
            } else if are_adapters && from[1] != to[1] {
                Some("another adapter")
            } else {
                (is_in(to, "adapters/tmux") && !may_use_tmux).then_some("the tmux adapter")
            }
        });
        faults.extend(broken_rule.map(|source| format!("{import}, from {source}")));
    }
    Vec::from_iter(faults)
}

/// `core` and `ports` name no outside system.
pub fn vendor_words(modules: &BTreeMap<Path, Module>) -> Vec<String> {
    let neutral = modules.iter().filter(|(path, _)| is_in(path, "core") || is_in(path, "ports"));
    let faults = neutral.flat_map(|(_, module)| {
        let names = module.identifiers.iter().filter(|name| holds_vendor_word(name));
        names.map(|name| format!("{} names {name}", module.file))
    });
    faults.collect()
}

fn holds_vendor_word(identifier: &str) -> bool {
    let letters = identifier.as_bytes();
    let is = |at: usize, kind: fn(&u8) -> bool| letters.get(at).is_some_and(kind);
    let is_boundary = |at: usize| {
        at == 0
            || !is(at - 1, u8::is_ascii_alphabetic)
            || !is(at, u8::is_ascii_alphabetic)
            || is(at, u8::is_ascii_uppercase)
                && (is(at - 1, u8::is_ascii_lowercase) || is(at + 1, u8::is_ascii_lowercase))
    };
    let lower = identifier.to_ascii_lowercase();
    let mut words = VENDOR_WORDS.iter().flat_map(|word| [word.to_string(), format!("{word}s")]);
    words.any(|word| {
        lower.match_indices(&word).any(|(at, _)| is_boundary(at) && is_boundary(at + word.len()))
    })
}

pub fn confined_crates(imports: &[Import]) -> Vec<String> {
    let faults = imports.iter().filter_map(|import| {
        let Target::Crate(used) = &import.target else { return None };
        let (_, homes) = CONFINED.iter().find(|(name, _)| name == used)?;
        let is_home = homes.iter().any(|home| is_in(&import.from, home));
        (!is_home).then(|| format!("{} uses {used}, outside {}", import.file, homes.join(" and ")))
    });
    Vec::from_iter(BTreeSet::from_iter(faults))
}
