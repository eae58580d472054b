//! From what a caller names to the loop that it means.

use std::path::{Path, PathBuf};

use super::location::{Location, loops_of};
use super::stored;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::graph::{Checkout, Folder, Loops, Owner, SpecId};
use crate::model::{Caller, Error, ItemRef, Repo, Result, text};

/// Declares a request about one loop. Its fields are spelled out, not flattened, so that an
/// error in one of them can name it.
macro_rules! request {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            /// The absolute path of a checkout on the server.
            pub repo: std::path::PathBuf,
            /// A folder's name such as `issue-7`, or a ref.
            pub work_item: String,
            /// The item's ref, when `workItem` is a folder's name.
            #[serde(rename = "ref")]
            pub item: Option<String>,
            /// The number of a pull request, for its own loop.
            pub pr: Option<u64>,
            /// That pull request's repository, if it is not the item's.
            pub pr_repo: Option<String>,
            /// The folder of specs in the checkout, instead of `routing.graph.specDir`.
            pub spec_dir: Option<String>,
            $($fields)*
        }

        impl $name {
            fn address(&self, engine: &crate::core::engine::Engine) -> crate::model::Result<super::address::Address> {
                let texts = [&self.item, &self.pr_repo, &self.spec_dir].map(super::address::given);
                super::address::Address::parse(engine, &self.repo, &self.work_item, self.pr, texts)
            }
        }
    };
}
pub(super) use request;

/// Clients of the Python release send `""` for what they leave out.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Who the record is to show. A confined agent can't put a person's name there.
pub fn actor(named: &Option<String>, caller: &Caller) -> String {
    let named = given(named).filter(|_| !matches!(caller, Caller::Confined(_)));
    text::one_line(named.unwrap_or(caller.name()), 100)
}

/// A request's naming of a loop, checked, and not yet tied to a checkout.
pub struct Address {
    pub id: SpecId,
    pub item: Option<ItemRef>,
    pr: Option<u64>,
    pr_repo: Option<Repo>,
    spec_dir: Option<String>,
}

impl Address {
    pub fn parse(
        engine: &Engine,
        repo: &Path,
        work_item: &str,
        pr: Option<u64>,
        texts: [Option<&str>; 3],
    ) -> Result<Self> {
        let [item, pr_repo, spec_dir] = texts;
        // A ticket's key and a bare number could also be the names of folders.
        let is_item = engine.parse_item(work_item).is_ok_and(|it| {
            it.repo.is_project()
                || item.is_none()
                    && !has_numbered_folder(&engine.config(), repo, spec_dir, work_item)
        });
        let (id, item) = match SpecId::parse(work_item).filter(|_| !is_item) {
            Some(id) => (id, item.map(|item| engine.parse_item(item)).transpose()?),
            None => {
                let item = engine.parse_item(work_item).map_err(|_| {
                    Error::invalid(format!(
                        "{work_item:?} is not a work item; write issue-7, owner/repo#7 or its URL"
                    ))
                })?;
                (SpecId::of(&item), Some(item))
            }
        };
        if let Some(item) = item.as_ref().filter(|item| SpecId::of(item) != id) {
            return Err(Error::invalid(format!("{work_item} and {item} are different work items")));
        }
        if pr == Some(0) || (pr.is_none() && pr_repo.is_some()) {
            return Err(Error::invalid("name the pull request by its number, with `pr`"));
        }
        let pr_repo = pr_repo.map(|repo| Repo::parse(repo, engine.config().hosts()));
        Ok(Self {
            id,
            item,
            pr,
            pr_repo: pr_repo.transpose()?,
            spec_dir: spec_dir.map(str::to_owned),
        })
    }

    /// For reading: the item's loop if it is in this checkout, else the state file.
    pub fn locate(&self, engine: &Engine, checkout: &Checkout) -> Result<Location> {
        let folder = specs(&engine.config(), checkout, self.spec_dir.as_deref())?.item(&self.id);
        let is_meant = |loops: &Loops| {
            loops.is_in(checkout.path())
                && (self.spec_dir.is_none() || loops.folder.relative() == folder.relative())
        };
        let foreign_to = |item: Option<&ItemRef>| {
            self.pr_repo.as_ref().filter(|repo| item.is_none_or(|item| item.repo != **repo))
        };
        let mut foreign = foreign_to(self.item.as_ref());
        for item in self.candidates(engine)? {
            let Some(loops) = loops_of(engine, &item)?.filter(is_meant) else {
                continue;
            };
            foreign = foreign_to(Some(&item));
            let pull = self
                .pr
                .map(|number| foreign.unwrap_or(engine.config().code_of(&item.repo)).pull(number));
            if pull.as_ref().is_none_or(|pull| loops.has_loop_for(pull)) {
                return Ok(Location::Item(Owner { item, pull }));
            }
        }
        Ok(Location::File {
            id: self.id.clone(),
            is_pull: self.pr.is_some(),
            folder: self.pr.map_or(folder.clone(), |number| folder.pull(number, foreign)),
        })
    }

    /// For writing. A change to a mere copy would be lost without a word, so it is refused.
    pub fn locate_to_change(
        &self,
        engine: &Engine,
        caller: &Caller,
        repo: &Path,
    ) -> Result<Location> {
        let checkout = Checkout::require(repo)?;
        let location = self.locate(engine, &checkout)?;
        if let Caller::Confined(agent) = caller
            && !matches!(&location, Location::Item(owner) if agent.item() == Some(owner.ticket()))
        {
            return Err(Error::refused(format!(
                "a confined agent moves only the loop that it was given, and this is not that of {agent}"
            )));
        }
        if matches!(location, Location::Item(_)) {
            return Ok(location);
        }
        for item in self.candidates(engine)? {
            let Some(loops) = loops_of(engine, &item)? else {
                continue;
            };
            let is_here = loops.is_in(checkout.path());
            if is_here && self.pr.is_some() {
                return Err(Error::refused(format!(
                    "that pull request has no loop of its own; it is part of the loop of {item}"
                )));
            }
            if is_here || self.item.is_some() {
                return Err(Error::invalid(format!(
                    "the loop of {item} is in {}, not here",
                    loops.folder.state_path().display()
                )));
            }
        }
        Ok(location)
    }

    /// The items that may be meant. A folder's name fits one in each repository.
    fn candidates(&self, engine: &Engine) -> Result<Vec<ItemRef>> {
        match (&self.item, self.id.number()) {
            (Some(item), _) => Ok(vec![item.clone()]),
            (None, Some(number)) => {
                let numbered = stored::numbered(engine, number)?.into_iter();
                Ok(numbered.filter(|item| SpecId::of(item) == self.id).collect())
            }
            (None, None) => Ok(Vec::new()),
        }
    }
}

fn specs(config: &Config, checkout: &Checkout, spec_dir: Option<&str>) -> Result<Folder> {
    checkout.specs(spec_dir.unwrap_or(&config.routing.graph.spec_dir))
}

/// Where this instance works on an item, if it does.
pub fn checkout_of(engine: &Engine, item: &ItemRef) -> Result<Option<PathBuf>> {
    match loops_of(engine, item)? {
        Some(loops) => Ok(Some(loops.folder.checkout().to_owned())),
        None => stored::cwd_of(engine, item),
    }
}

/// Whether `name` is a bare number, and the checkout has a folder of specs with just that name.
pub fn has_numbered_folder(
    config: &Config,
    repo: &Path,
    spec_dir: Option<&str>,
    name: &str,
) -> bool {
    // Whoever goes on to use the checkout says why it can't be listed.
    name.parse::<u64>().is_ok()
        && work_items_in(config, repo, spec_dir).is_ok_and(|all| all.iter().any(|it| it == name))
}

/// The work items that have a folder in a checkout.
pub fn work_items_in(config: &Config, repo: &Path, spec_dir: Option<&str>) -> Result<Vec<String>> {
    let mut names = specs(config, &Checkout::require(repo)?, spec_dir)?.names()?;
    names.retain(|name| SpecId::parse(name).is_some());
    Ok(names)
}
