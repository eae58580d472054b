//! Follows each path that a module mentions to where the thing is defined.

use std::collections::BTreeMap;
use std::fmt;

use super::source::{Module, Path, Use};

pub struct Import {
    pub file: String,
    pub from: Path,
    pub written: Path,
    pub target: Target,
    /// The modules that the path names on its way, which may only re-export the thing.
    pub through: Vec<Path>,
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} uses {}", self.file, self.written.join("::"))
    }
}

#[derive(Clone)]
pub enum Target {
    Module(Path),
    ItemOf(Path),
    Crate(String),
}

impl Import {
    /// The module of this crate that defines the thing, or is it.
    pub fn home(&self) -> Option<&Path> {
        match &self.target {
            Target::Module(path) | Target::ItemOf(path) => Some(path),
            Target::Crate(_) => None,
        }
    }
}

pub fn imports(modules: &BTreeMap<Path, Module>) -> Vec<Import> {
    let mut resolver = Resolver { modules, pending: Vec::new() };
    let mut imports = Vec::new();
    for (from, module) in modules {
        let mut add = |written: &Path, target, through| {
            let (file, from, written) = (module.file.clone(), from.clone(), written.clone());
            imports.push(Import { file, from, written, target, through });
        };
        let uses = module.uses.iter().map(|line| (&line.path, Some(line)));
        for (path, line) in uses.chain(module.paths.iter().map(|path| (path, None))) {
            let wanted = match line {
                Some(Use { name: None, .. }) => Wanted::Module,
                Some(_) => Wanted::Either,
                None => Wanted::Item,
            };
            let Some(target) = resolver.resolve(from, path, wanted) else { continue };
            let through =
                Vec::from_iter((1..path.len()).filter_map(|length| {
                    match resolver.resolve(from, &path[..length], Wanted::Module) {
                        Some(Target::Module(module)) if !from.starts_with(&module) => Some(module),
                        _ => None,
                    }
                }));
            let offers_child = line.is_some_and(|line| line.public)
                && matches!(&target, Target::Module(home) | Target::ItemOf(home) if home.starts_with(from));
            // Naming an enclosing module takes nothing from it; using one of its items does.
            let encloses = matches!(&target, Target::Module(module) if from.starts_with(module));
            if !offers_child && !encloses {
                add(path, target, through);
            }
        }
        // A macro is in scope in the modules declared after it, with no import.
        for name in &module.macro_calls {
            let defines =
                |path: &&[String]| modules.get(*path).is_some_and(|m| m.macros.contains(name));
            if let Some(home) = (0..=from.len()).rev().map(|depth| &from[..depth]).find(defines) {
                add(&vec![format!("{name}!")], Target::ItemOf(home.to_vec()), Vec::new());
            }
        }
    }
    imports
}

/// A module and a function may share a name.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Module,
    Item,
    Either,
}

struct Resolver<'a> {
    modules: &'a BTreeMap<Path, Module>,
    /// The look-ups under way, since globs may lead in a circle.
    pending: Vec<(Path, String, Wanted)>,
}

impl Resolver<'_> {
    fn resolve(&mut self, from: &Path, path: &[String], wanted: Wanted) -> Option<Target> {
        let mut at = from.clone();
        for (index, name) in path.iter().enumerate() {
            let wanted = if index + 1 == path.len() { wanted } else { Wanted::Module };
            match name.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ => match self.look_up(&at, name, wanted, from) {
                    Some(Target::Module(module)) => at = module,
                    Some(target) => return Some(target),
                    // An item that a macro made.
                    None if index > 0 => return Some(Target::ItemOf(at)),
                    None => return (wanted != Wanted::Item).then(|| Target::Crate(name.clone())),
                },
            }
        }
        (wanted != Wanted::Item).then_some(Target::Module(at))
    }

    fn look_up(&mut self, at: &Path, name: &str, wanted: Wanted, from: &Path) -> Option<Target> {
        if wanted == Wanted::Either {
            let item = self.look_up(at, name, Wanted::Item, from);
            return item.or_else(|| self.look_up(at, name, Wanted::Module, from));
        }
        let question = (at.clone(), name.to_owned(), wanted);
        if self.pending.contains(&question) {
            return None;
        }
        self.pending.push(question);
        let found = self.search(at, name, wanted, from);
        self.pending.pop();
        found
    }

    fn search(&mut self, at: &Path, name: &str, wanted: Wanted, from: &Path) -> Option<Target> {
        let module = &self.modules[at];
        let sees = |public: bool| public || from.starts_with(at);
        let child = [&at[..], &[name.to_owned()]].concat();
        if wanted == Wanted::Module && self.modules.contains_key(&child) {
            return Some(Target::Module(child));
        }
        // A type stands where a module may, as in `Type::new`.
        let fits = wanted == Wanted::Item || name.starts_with(char::is_uppercase);
        let defines = module.items.get(name).is_some_and(|public| sees(*public));
        if fits && (defines || module.macros.contains(name)) {
            return Some(Target::ItemOf(at.clone()));
        }
        let uses = || module.uses.iter().filter(|line| sees(line.public));
        let mut named = uses().filter(|line| line.name.as_deref() == Some(name));
        named.find_map(|line| self.resolve_use(at, &line.path, wanted)).or_else(|| {
            uses().filter(|line| line.name.is_none()).find_map(|glob| {
                match self.resolve(at, &glob.path, Wanted::Module)? {
                    Target::Module(source) => self.look_up(&source, name, wanted, at),
                    _ => None,
                }
            })
        })
    }

    /// What a `use` line brings in, if that is of the wanted kind.
    fn resolve_use(&mut self, at: &Path, path: &[String], wanted: Wanted) -> Option<Target> {
        let (name, parent) = path.split_last()?;
        if parent.is_empty() || name == "super" {
            return self.resolve(at, path, wanted);
        }
        match self.resolve(at, parent, Wanted::Module)? {
            Target::Module(parent) => self.look_up(&parent, name, wanted, at),
            target => Some(target),
        }
    }
}
