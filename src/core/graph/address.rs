//! From what a caller names to the loop that it means.

use std::path::{Path, PathBuf};

use super::folder::{Checkout, Folder, SpecId};
use super::home::Home;
use super::record::{Record, is_on};
use super::run::Owner;
use crate::core::engine::Engine;
use crate::model::{Error, ItemRef, Repo, Result};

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
                super::address::Address::parse(engine, &self.work_item, self.pr, texts)
            }
        }
    };
}
pub(super) use request;

/// Clients of the Python release send `""` for what they leave out.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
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
        work_item: &str,
        pr: Option<u64>,
        texts: [Option<&str>; 3],
    ) -> Result<Self> {
        let [item, pr_repo, spec_dir] = texts;
        let (id, item) = match SpecId::parse(work_item) {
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
        let pr_repo = pr_repo.map(|repo| Repo::parse(repo, engine.config().default_host()));
        Ok(Self {
            id,
            item,
            pr,
            pr_repo: pr_repo.transpose()?,
            spec_dir: spec_dir.map(str::to_owned),
        })
    }

    /// For reading: the record if it is about this checkout, else the state file.
    pub fn home(&self, engine: &Engine, checkout: &Checkout) -> Result<Home> {
        let records = match (&self.item, self.id.number()) {
            (Some(item), _) => Record::read(engine, item)?.into_iter().collect(),
            (None, Some(number)) if is_on(engine) => Record::numbered(engine, number)?,
            (None, _) => Vec::new(),
        };
        let folder = specs(engine, checkout, self.spec_dir.as_deref())?.item(&self.id);
        let is_meant = |record: &&Record| {
            record.is_in(checkout)
                && (self.spec_dir.is_none() || record.folder.relative() == folder.relative())
        };
        let record = records.iter().find(is_meant);
        let item = record.map(|record| &record.item).or(self.item.as_ref());
        let foreign =
            (self.pr_repo.as_ref()).filter(|repo| item.is_none_or(|item| item.repo != **repo));
        if let Some(record) = record {
            let item = record.item.clone();
            let pull = self.pr.map(|number| foreign.unwrap_or(&item.repo).item(number));
            if pull.as_ref().is_none_or(|pull| record.pulls.iter().any(|it| it.pull == *pull)) {
                return Ok(Home::Record(Owner { item, pull }));
            }
        }
        Ok(Home::File {
            id: self.id.clone(),
            is_pull: self.pr.is_some(),
            folder: self.pr.map_or(folder.clone(), |number| folder.pull(number, foreign)),
        })
    }

    /// For writing. A change to a mere copy would be lost without a word, so it is refused.
    pub fn home_to_change(mut self, engine: &Engine, repo: &Path) -> Result<Home> {
        let checkout = Checkout::require(repo)?;
        let home = self.home(engine, &checkout)?;
        if matches!(home, Home::Record(_)) {
            return Ok(home);
        }
        let Some(item) = &self.item else {
            self.item = self.session_in(engine, &checkout)?;
            return if self.item.is_some() { self.home_to_change(engine, repo) } else { Ok(home) };
        };
        match Record::read(engine, item)? {
            Some(record) if self.pr.is_some() && record.is_in(&checkout) => {
                Err(Error::refused(format!(
                    "that pull request has no loop of its own; it is part of the loop of {item}"
                )))
            }
            Some(record) => Err(Error::invalid(format!(
                "the loop of {item} is in {}, not here",
                record.folder.state_path().display()
            ))),
            None => Ok(home),
        }
    }

    /// The item whose agent works in this checkout, which may have no record yet.
    fn session_in(&self, engine: &Engine, checkout: &Checkout) -> Result<Option<ItemRef>> {
        let mut sessions = engine.sessions().list()?.into_iter();
        let is_here = |cwd: &Path| cwd.canonicalize().is_ok_and(|cwd| cwd == checkout.path());
        let found = sessions.find(|session| {
            SpecId::of(&session.item) == self.id
                && session.own().is_some_and(|own| is_here(&own.cwd))
        });
        Ok(found.map(|session| session.item))
    }
}

pub fn specs(engine: &Engine, checkout: &Checkout, spec_dir: Option<&str>) -> Result<Folder> {
    checkout.specs(spec_dir.unwrap_or(&engine.config().routing.graph.spec_dir))
}

/// Where this instance works on an item, if it does.
pub fn checkout_of(engine: &Engine, item: &ItemRef) -> Result<Option<PathBuf>> {
    if let Some(record) = Record::read(engine, item)? {
        return Ok(Some(record.folder.checkout().to_owned()));
    }
    let session = engine.sessions().get(item)?;
    let own = session.own().filter(|own| own.is_live() || own.cwd.is_dir());
    Ok(own.map(|own| own.cwd.clone()).filter(|cwd| cwd.is_absolute()))
}

/// The work items that have a folder in a checkout.
pub fn work_items_in(engine: &Engine, repo: &Path, spec_dir: Option<&str>) -> Result<Vec<String>> {
    let mut names = specs(engine, &Checkout::require(repo)?, spec_dir)?.names()?;
    names.retain(|name| SpecId::parse(name).is_some());
    Ok(names)
}
