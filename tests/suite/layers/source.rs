//! Reads a crate's source into what each module defines and mentions. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ImplItem, Item, Meta, UseTree, Visibility};

/// The text of each file, by its path under `src/`.
pub type Files = BTreeMap<String, String>;

/// Names from the crate's root down, or as the source writes them.
pub type Path = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub file: String,
    /// Its items, other than modules, and whether each is public.
    pub items: BTreeMap<String, bool>,
    pub macros: BTreeSet<String>,
    pub uses: Vec<Use>,
    /// The paths in its code, other than in `use` lines.
    pub paths: BTreeSet<Path>,
    /// The macros that it calls by a bare name.
    pub macro_calls: BTreeSet<String>,
    pub identifiers: BTreeSet<String>,
}

pub struct Use {
    pub path: Path,
    /// The name that it goes by here. A glob has none.
    pub name: Option<String>,
    pub public: bool,
}

/// Every module of the library, and each program as a module of `bin`.
pub fn modules(files: &Files) -> BTreeMap<Path, Module> {
    let mut modules = BTreeMap::new();
    let programs = files.keys().filter_map(|file| file.strip_prefix("bin/")?.strip_suffix(".rs"));
    for path in programs.map(|name| vec!["bin".to_owned(), name.to_owned()]).chain([Path::new()]) {
        read_file(files, path, &mut modules);
    }
    modules
}

fn read_file(files: &Files, path: Path, modules: &mut BTreeMap<Path, Module>) {
    let stem = if path.is_empty() { "lib".to_owned() } else { path.join("/") };
    let (file, text) = [format!("{stem}.rs"), format!("{stem}/mod.rs")]
        .iter()
        .find_map(|file| files.get_key_value(file))
        .unwrap_or_else(|| panic!("the module {stem} has no file"));
    let parsed = syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}"));
    if !is_for_tests(&parsed.attrs) {
        read_items(files, path, file, &parsed.items, modules);
    }
}

fn read_items(
    files: &Files,
    path: Path,
    file: &str,
    items: &[Item],
    modules: &mut BTreeMap<Path, Module>,
) {
    let mut reader = Reader::default();
    reader.module.file = file.to_owned();
    for item in items.iter().filter(|item| !is_for_tests(attributes(item))) {
        if let Item::Mod(child) = item {
            reader.visit_ident(&child.ident);
            let path = [&path[..], &[child.ident.to_string()]].concat();
            match &child.content {
                Some((_, items)) => read_items(files, path, file, items, modules),
                None => read_file(files, path, modules),
            }
        } else {
            reader.define(item);
            reader.visit_item(item);
        }
    }
    modules.insert(path, reader.module);
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        matches!(&attribute.meta, Meta::List(list)
            if list.path.is_ident("cfg") && list.tokens.to_string() == "test")
    })
}

fn attributes(item: &Item) -> &[Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => { match item { $(Item::$kind(item) => &item.attrs,)* _ => &[] } };
    }
    of!(Const Enum Fn Impl Macro Mod Static Struct Trait Type Use)
}

fn is_public(visibility: &Visibility) -> bool {
    !matches!(visibility, Visibility::Inherited)
}

#[derive(Default)]
struct Reader {
    module: Module,
    /// The variables in scope, which hide items of the same name.
    variables: Vec<String>,
}

impl Reader {
    fn define(&mut self, item: &Item) {
        let (name, visibility) = match item {
            Item::Const(item) => (&item.ident, &item.vis),
            Item::Enum(item) => (&item.ident, &item.vis),
            Item::Fn(item) => (&item.sig.ident, &item.vis),
            Item::Static(item) => (&item.ident, &item.vis),
            Item::Struct(item) => (&item.ident, &item.vis),
            Item::Trait(item) => (&item.ident, &item.vis),
            Item::Type(item) => (&item.ident, &item.vis),
            Item::Macro(item) => return self.define_by_macro(item),
            _ => return,
        };
        self.module.items.insert(name.to_string(), is_public(visibility));
    }

    /// A macro's call is taken to define each type that its arguments declare.
    fn define_by_macro(&mut self, item: &syn::ItemMacro) {
        if let Some(name) = &item.ident {
            self.module.macros.insert(name.to_string());
            return;
        }
        let words = Vec::from_iter(item.mac.tokens.clone().into_iter().map(|t| t.to_string()));
        let declared = words.windows(2).filter(|pair| pair[0] == "struct" || pair[0] == "enum");
        self.module.items.extend(declared.map(|pair| (pair[1].clone(), true)));
    }

    fn import(&mut self, mut path: Path, tree: &UseTree, public: bool) {
        let (last, rename) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, public);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(path.clone(), tree, public));
            }
            UseTree::Glob(_) => return self.module.uses.push(Use { path, name: None, public }),
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        let name = rename.or_else(|| path.last().cloned());
        self.module.uses.push(Use { path, name, public });
    }

    fn mention(&mut self, path: Path) {
        if !matches!(&path[..], [name] if self.variables.contains(name)) {
            self.module.paths.insert(path);
        }
    }

    fn scoped(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = self.variables.len();
        read(self);
        self.variables.truncate(outer);
    }

    /// The arguments of a macro or an attribute follow no grammar, so paths are found by shape.
    fn scan(&mut self, tokens: &TokenStream) {
        let tokens = Vec::from_iter(tokens.clone());
        let mark = |at: usize| match tokens.get(at) {
            Some(TokenTree::Punct(mark)) => Some(mark),
            _ => None,
        };
        let is_mark = |at, wanted| mark(at).is_some_and(|mark| mark.as_char() == wanted);
        let is_joint = |at| mark(at).is_some_and(|mark| mark.spacing() == Spacing::Joint);
        let mut path = Path::new();
        for (at, token) in tokens.iter().enumerate() {
            let word = match token {
                TokenTree::Ident(word) => word.to_string(),
                TokenTree::Group(group) => {
                    self.scan(&group.stream());
                    continue;
                }
                _ => continue,
            };
            self.module.identifiers.insert(word.clone());
            path.push(word);
            let goes_on = is_mark(at + 1, ':') && is_joint(at + 1) && is_mark(at + 2, ':');
            if goes_on && matches!(tokens.get(at + 3), Some(TokenTree::Ident(_))) {
                continue;
            }
            let path = std::mem::take(&mut path);
            let follows_dot = at > 0 && is_mark(at - 1, '.') && !(at > 1 && is_mark(at - 2, '.'));
            let is_key = is_mark(at + 1, ':') || is_mark(at + 1, '=');
            if path.len() > 1 || goes_on || !(follows_dot || is_key) {
                self.mention(path);
            }
        }
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        if !is_for_tests(attributes(item)) {
            self.scoped(|reader| visit::visit_item(reader, item));
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        let attributes = match item {
            ImplItem::Const(item) => &item.attrs[..],
            ImplItem::Fn(item) => &item.attrs,
            _ => &[],
        };
        if !is_for_tests(attributes) {
            self.scoped(|reader| visit::visit_impl_item(reader, item));
        }
    }

    fn visit_field(&mut self, field: &syn::Field) {
        if !is_for_tests(&field.attrs) {
            visit::visit_field(self, field);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(Path::new(), &item.tree, is_public(&item.vis));
        visit::visit_use_tree(self, &item.tree);
    }

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_block(&mut self, block: &syn::Block) {
        self.scoped(|reader| visit::visit_block(reader, block));
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.scoped(|reader| visit::visit_arm(reader, arm));
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Block(block) if is_for_tests(&block.attrs) => {}
            Expr::Closure(_) => self.scoped(|reader| visit::visit_expr(reader, expression)),
            _ => visit::visit_expr(self, expression),
        }
    }

    /// In `let status = status()` the value is read before the name is taken.
    fn visit_local(&mut self, local: &syn::Local) {
        if !is_for_tests(&local.attrs) {
            local.init.iter().for_each(|value| self.visit_local_init(value));
            self.visit_pat(&local.pat);
        }
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = pattern.ident.to_string();
        if name.starts_with(char::is_uppercase) {
            self.mention(vec![name]);
        } else {
            self.variables.push(name);
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.module.macro_calls.extend(call.path.get_ident().map(ToString::to_string));
        self.visit_path(&call.path);
        self.scan(&call.tokens);
    }

    /// serde and schemars take paths in strings, as in `with = "crate::a::b"`.
    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.scan(&list.tokens);
        let strings = list.tokens.clone().into_iter().map(|token| token.to_string());
        for string in strings.filter(|string| string.starts_with('"') && string.contains("::")) {
            if let Ok(path) = syn::parse_str(string.trim_matches('"')) {
                self.visit_path(&path);
            }
        }
    }

    fn visit_ident(&mut self, identifier: &syn::Ident) {
        self.module.identifiers.insert(identifier.to_string());
    }
}
