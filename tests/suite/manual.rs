//! Holds README.md and `docs/` to what a reader does with them: follow the links, and paste the
//! examples. A `yaml` block is a piece of the config, or a graph if it begins `# graph: NAME`.
//! Any other YAML is fenced as `yml`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;
use serde_yaml::{Mapping, Value as Yaml};

use crate::init::{fresh_world, init};
use crate::support::github::TOKEN;
use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Page {
    path: PathBuf,
    anchors: BTreeSet<String>,
    /// The relative ones, each after its `file:line`.
    links: Vec<(String, String)>,
    examples: Vec<Example>,
}

/// A block that is fenced as `yaml`.
struct Example {
    /// Its `file:line`.
    place: String,
    /// The paragraph before it, on one line.
    instruction: String,
    text: String,
}

impl Page {
    fn parse(path: PathBuf, source: &str) -> Self {
        let name = path.strip_prefix(ROOT).unwrap_or(&path).display().to_string();
        let mut page = Self { path, anchors: BTreeSet::new(), links: vec![], examples: vec![] };
        let place = |at: usize| format!("{name}:{}", source[..at].matches('\n').count() + 1);
        let (mut text, mut is_yaml) = (String::new(), false);
        for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if !dest_url.contains(':') =>
                {
                    page.links.push((place(range.start), dest_url.to_string()));
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    is_yaml = &*language == "yaml";
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) if std::mem::take(&mut is_yaml) => {
                    let before = source[..range.start].trim_end().rsplit("\n\n").next().unwrap();
                    page.examples.push(Example {
                        place: place(range.start),
                        instruction: Vec::from_iter(before.split_whitespace()).join(" "),
                        text: text.clone(),
                    });
                }
                Event::Text(more) | Event::Code(more) => text.push_str(&more),
                _ => {}
            }
        }
        page
    }

    /// Names a heading as GitHub does.
    fn add_anchor(&mut self, heading: &str) {
        let mut slug = heading.to_lowercase().replace(' ', "-");
        slug.retain(|c| c.is_alphanumeric() || "-_".contains(c));
        let (mut anchor, mut repeats) = (slug.clone(), 0);
        while !self.anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{slug}-{repeats}");
        }
    }

    /// The file that a link leads to, if there is one, and the anchor in it.
    fn follow<'a>(&self, link: &'a str) -> (Option<PathBuf>, &'a str) {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let path = if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) };
        (path.canonicalize().ok(), anchor)
    }

    fn is(&self, path: &Path) -> bool {
        self.path.canonicalize().is_ok_and(|own| own == path)
    }
}

impl Example {
    /// The name of the graph, if this is a graph's file and no piece of the config.
    fn graph(&self) -> Option<&str> {
        self.text.strip_prefix("# graph: ")?.split_whitespace().next()
    }

    fn keys(&self) -> Result<Mapping, String> {
        serde_yaml::from_str(&self.text).map_err(|error| error.to_string())
    }
}

fn pages() -> Vec<Page> {
    let mut paths = vec![Path::new(ROOT).join("README.md")];
    let mut folders = vec![Path::new(ROOT).join("docs")];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "md") {
                paths.push(path);
            }
        }
    }
    paths.sort();
    let read = |path: &PathBuf| Page::parse(path.clone(), &fs::read_to_string(path).unwrap());
    paths.iter().map(read).collect()
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// Someone who has run `init`, and now edits the config that it wrote.
struct Reader<'a> {
    world: World,
    first_config: Mapping,
    pages: &'a [Page],
}

impl<'a> Reader<'a> {
    fn new(pages: &'a [Page]) -> Self {
        let world = fresh_world();
        let secrets = [("GH_TOKEN", TOKEN), ("ANTHROPIC_API_KEY", "made-up")];
        run(init(&world, &["octo/app", "--no-start"]).envs(secrets)).ok().says("are confined");
        let mut first_config: Mapping =
            serde_yaml::from_slice(&fs::read(&world.config).unwrap()).unwrap();
        // It is there only to name the local GitHub.
        first_config.remove("integrations");
        Self { world, first_config, pages }
    }

    /// Puts an example into the config, and has `config check` load the result.
    fn apply(&self, config: &mut Mapping, example: &Example, how: &str) -> Result<(), String> {
        let Some(name) = example.graph() else {
            paste(config, example.keys()?, how)?;
            self.supply_files(&Yaml::Mapping(config.clone()));
            return self.check(config);
        };
        fs::write(self.world.root.join("example.yaml"), &example.text).unwrap();
        let graphs = format!("[{{name: {name}, path: example.yaml}}]");
        let mut config = self.first_config.clone();
        config.insert("graphs".into(), serde_yaml::from_str(&graphs).unwrap());
        self.check(&config)
    }

    /// Errors are faults, and so are unknown, renamed and unimplemented keys. A plain warning is
    /// not: it names such things as a secret that another step supplies.
    fn check(&self, config: &Mapping) -> Result<(), String> {
        self.world.write_config(&serde_yaml::to_string(config).unwrap());
        let checked = self.world.cli(&["config", "check", "--format", "json"]).json();
        let mut faults = Vec::new();
        for problem in checked["problems"].as_array().unwrap() {
            let [key, message] = ["key", "message"].map(|it| problem[it].as_str().unwrap_or(""));
            if problem["severity"] != "warning" {
                faults.push(format!("{key}: {message}"));
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }

    /// Makes the prompts that a config names, and the graphs that the manual has under their names.
    fn supply_files(&self, config: &Yaml) {
        let write = |path: &Yaml, folder: &Path, text: &str| {
            let Some(path) = path.as_str() else { return };
            let path =
                path.strip_prefix("~/").map_or(folder.join(path), |it| self.world.home.join(it));
            if path.starts_with(&self.world.home) {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
        };
        let World { root, home, .. } = &self.world;
        for key in ["promptTemplate", "spawnPromptTemplate"] {
            write(&config["routing"][key], home, "Work.");
        }
        for session in config["standingSessions"]["sessions"].as_sequence().into_iter().flatten() {
            write(&session["promptFile"], root, "Work.");
        }
        for graph in config["graphs"].as_sequence().into_iter().flatten() {
            let mut examples = self.pages.iter().flat_map(|page| &page.examples);
            let is_it = |it: &&Example| it.graph().is_some_and(|name| graph["name"] == name);
            if let Some(example) = examples.find(is_it) {
                write(&graph["path"], root, &example.text);
            }
        }
    }
}

/// Does what the instruction says, and no more. YAML refuses a key twice, so where the config has
/// one already, the instruction must say to merge or replace, or to add "under `key:`" or
/// "to the `key:` list".
fn paste(config: &mut Mapping, keys: Mapping, instruction: &str) -> Result<(), String> {
    let says = |pattern: &str| Regex::new(pattern).unwrap().is_match(instruction);
    let overwrites = says(r"(?i)\b(merge|replace|change)\b");
    for (key, new) in keys {
        let name = key.as_str().unwrap_or_default().to_owned();
        let Some(old) = config.get_mut(&key) else {
            config.insert(key, new);
            continue;
        };
        let named = regex_lite::escape(&name);
        let goes_under = says(&format!(r"(?i)\bunder\b.*[`.]{named}[`.:]|to the `{named}:` list"));
        match (old, new) {
            (Yaml::Mapping(old), Yaml::Mapping(new)) if overwrites || goes_under => {
                paste(old, new, instruction)?;
            }
            (old, new) if overwrites => *old = new,
            (Yaml::Sequence(old), Yaml::Sequence(new)) if goes_under => old.extend(new),
            _ => return Err(format!("pasted as the text before it says, it repeats `{name}`")),
        }
    }
    Ok(())
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (pages, mut faults) = (pages(), Vec::new());
    for page in &pages {
        for (place, link) in &page.links {
            let is_sound = match page.follow(link) {
                (None, _) => false,
                (Some(_), "") => true,
                (Some(path), anchor) => {
                    pages.iter().any(|it| it.anchors.contains(anchor) && it.is(&path))
                }
            };
            faults.extend((!is_sound).then(|| format!("{place}: {link} leads nowhere")));
        }
    }
    assert_none(&faults);
}

#[test]
fn every_page_is_in_the_index() {
    let pages = pages();
    let index = pages.iter().find(|page| page.path.ends_with("docs/README.md")).unwrap();
    let listed = Vec::from_iter(index.links.iter().filter_map(|(_, link)| index.follow(link).0));
    let missing = pages.iter().filter(|page| {
        !page.path.ends_with("README.md") && !listed.iter().any(|path| page.is(path))
    });
    assert_none(&Vec::from_iter(missing.map(|page| page.path.display().to_string())));
}

#[test]
fn every_example_loads_when_merged_into_a_first_config() {
    let (pages, mut faults) = (pages(), Vec::new());
    let reader = Reader::new(&pages);
    let examples = Vec::from_iter(pages.iter().flat_map(|page| &page.examples));
    assert!(examples.iter().any(|example| example.graph().is_some()));
    for example in examples {
        let fault = reader.apply(&mut reader.first_config.clone(), example, "merge").err();
        faults.extend(fault.map(|fault| format!("{}: {fault}", example.place)));
    }
    assert_none(&faults);
}

#[test]
fn every_guide_can_be_pasted_step_by_step() {
    let (pages, mut faults) = (pages(), Vec::new());
    let reader = Reader::new(&pages);
    for guide in pages.iter().filter(|page| page.path.parent().unwrap().ends_with("guides")) {
        let mut config = reader.first_config.clone();
        for step in &guide.examples {
            let fault = reader.apply(&mut config, step, &step.instruction).err();
            faults.extend(fault.map(|fault| format!("{}: {fault}", step.place)));
        }
    }
    assert_none(&faults);
}

#[test]
fn a_step_that_would_fail_the_reader_is_found() {
    let reader = Reader::new(&[]);
    let follow = |instruction: &str, yaml: &str| {
        let source = format!("1. {instruction}\n\n   ```yaml\n   {yaml}\n   ```\n");
        let step = &Page::parse("guide.md".into(), &source).examples[0];
        reader.apply(&mut reader.first_config.clone(), step, &step.instruction)
    };
    let users = "routing: {authorizedUsers: [{github: alice, slack: U012ABCDEF}]}";
    assert_eq!(follow("Merge this into the config:", users), Ok(()));
    assert_eq!(follow("Add under `routing:`:", "routing: {maxSessions: 2}"), Ok(()));
    for (instruction, yaml, expected) in [
        ("Add to the config:", users, "repeats `routing`"),
        ("Add under `routing:`:", users, "repeats `authorizedUsers`"),
        ("Merge:", "routing: {maxSesions: 2}", "unknown key"),
        ("Merge:", "polling: {intervalSeconds: 1m}", "not valid"),
        ("Merge:", "graphs: [{name: absent, path: absent.yaml}]", "graphs[0].path"),
        ("Save:", "# graph: empty\n   nodes: []", "graphs[0].path"),
    ] {
        let fault = follow(instruction, yaml).expect_err(yaml);
        assert!(fault.contains(expected), "{yaml}: {fault}");
    }
}
