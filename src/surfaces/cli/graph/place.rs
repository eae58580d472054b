//! The arguments that name a loop.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::core::engine::Engine;
use crate::core::loops;
use crate::core::verbs::owner::{Intent, Subject};
use crate::model::{Context, Error, Result};
use crate::surfaces::cli::owner::Way;
use crate::surfaces::cli::side::Side;

#[derive(Args)]
pub struct Place {
    /// The checkout [default: the work item's own, else the one around this folder]
    #[arg(long, global = true, value_name = "DIR")]
    repo: Option<PathBuf>,

    /// The folder of specs in it [default: routing.graph.specDir]
    #[arg(long, global = true, value_name = "DIR")]
    pub spec_dir: Option<String>,
}

#[derive(Args)]
pub struct Which {
    /// issue-7, owner/repo#7, a ref or a URL
    pub item: String,

    /// The item's ref, when ITEM is a folder's name
    #[arg(long = "ref", value_name = "REF")]
    pub reference: Option<String>,

    /// This pull request's own loop, instead of the item's
    #[arg(long, value_name = "NUMBER")]
    pub pr: Option<u64>,

    /// That pull request's repository, if it is not the item's
    #[arg(long, value_name = "OWNER/REPO", requires = "pr")]
    pub pr_repo: Option<String>,
}

/// Builds one of the graph's requests, which all name a loop in the same way.
macro_rules! request {
    ($kind:ident, $engine:expr, $place:expr, $which:expr $(, $field:ident: $value:expr)*) => {
        loops::$kind {
            repo: $place.checkout($engine, $which.reference.as_ref().unwrap_or(&$which.item))?,
            spec_dir: $place.spec_dir.clone(),
            work_item: $which.item.clone(),
            item: $which.reference.clone(),
            pr: $which.pr,
            pr_repo: $which.pr_repo.clone(),
            $($field: $value,)*
        }
    };
}
pub(super) use request;

impl Place {
    pub fn fill_in(&mut self, side: &mut Side) -> Result<()> {
        let Self { repo, spec_dir: _ } = self;
        side.checkout(repo)
    }

    /// A checkout that is named is one of this machine.
    pub fn way(&self, engine: &Engine, item: &str, intent: Intent) -> Result<Way> {
        if self.is_folder_here(engine, item) {
            return Ok(Way::Here);
        }
        let subject = Subject::known(engine, item, intent)?;
        Ok(match (&self.repo, intent) {
            (None, _) => Way::to(subject),
            (Some(_), Intent::Read) => Way::Here,
            (Some(_), _) => Way::at(subject, "a command with --repo"),
        })
    }

    pub fn checkout(&self, engine: &Engine, item: &str) -> Result<PathBuf> {
        if let Some(repo) = &self.repo {
            return std::path::absolute(repo).map_err(|_| Error::invalid("--repo needs a path"));
        }
        if !self.is_folder_here(engine, item)
            && let Ok(item) = engine.parse_item(item)
            && let Some(checkout) = loops::checkout_of(engine, &item)?
        {
            return Ok(checkout);
        }
        self.around_here(engine)
    }

    /// A bare number is an item, unless it is the name of a folder in the checkout around here.
    fn is_folder_here(&self, engine: &Engine, item: &str) -> bool {
        let (config, spec_dir) = (engine.config(), self.spec_dir.as_deref());
        let has_it = |here: PathBuf| loops::has_numbered_folder(&config, &here, spec_dir, item);
        self.repo.is_none() && self.around_here(engine).is_ok_and(has_it)
    }

    fn around_here(&self, engine: &Engine) -> Result<PathBuf> {
        let here = std::env::current_dir().context(|| "find the current folder")?;
        let config = engine.config();
        let spec_dir = self.spec_dir.as_ref().unwrap_or(&config.routing.graph.spec_dir);
        let top = here.ancestors().find(|dir| dir.join(".git").exists());
        let top = top.filter(|_| !here.join(spec_dir).is_dir()).map(Path::to_owned);
        Ok(top.unwrap_or(here))
    }
}
