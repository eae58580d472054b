//! Names every folder that confined agents use. Nothing here creates one.

use std::path::{Path, PathBuf};

use super::source::CONFINED_FOLDER;
use super::{Config, resolved};
use crate::model::{ItemRef, Repo, System, Target, digest};

/// They lie apart from the checkouts of unconfined agents, which the operator's own CLI has been
/// told to trust.
#[derive(Clone, Debug)]
pub struct ConfinedFolders {
    root: PathBuf,
    /// Several instances may share a workspace root, and the names of their standing sessions.
    instance: String,
    /// Each project, with the repository of its code.
    projects: Vec<(Repo, Repo)>,
}

impl Config {
    /// `None` unless agents are to be confined.
    pub fn confined(&self) -> Option<ConfinedFolders> {
        self.confined_folders().filter(|_| self.routing.sandbox.enabled)
    }

    /// Whether or not the sandbox is on now. `None` without a workspace root.
    pub fn confined_folders(&self) -> Option<ConfinedFolders> {
        Some(ConfinedFolders {
            root: resolved(self.routing.workspace.root.as_ref()?).join(CONFINED_FOLDER),
            instance: digest(&resolved(self.layout.root()).to_string_lossy())[..8].to_owned(),
            projects: self.projects.clone(),
        })
    }
}

impl ConfinedFolders {
    /// Whether a confined agent could write here, under this workspace root or any other.
    pub fn is_agents(path: &Path) -> bool {
        let is_writable = |name| ["checkouts", "homes", "standing"].iter().any(|it| name == *it);
        let mut pairs = path.iter().zip(path.iter().skip(1));
        pairs.any(|(top, name)| top == CONFINED_FOLDER && is_writable(name))
    }

    /// Where an item's agent works, or a standing session that names no folder.
    pub fn work(&self, owner: &Target) -> PathBuf {
        match owner {
            Target::Item(item) => self.checkouts(&item.repo).join(item.slug().to_ascii_lowercase()),
            Target::Standing(_) => self.root.join("standing").join(self.name(owner)),
            Target::Reviewer(_) => self.root.join("reviews").join(self.name(owner)),
        }
    }

    /// The item in whose checkout `path` lies. No link below the workspace root is followed.
    pub fn item_at(&self, path: &Path) -> Option<ItemRef> {
        let mut parts = path.strip_prefix(self.root.join("checkouts")).ok()?.iter();
        let mut next = || parts.next()?.to_str();
        let (host, owner, name, slug) = (next()?, next()?, next()?, next()?);
        let (host, owner) = (host.replace('_', ":"), owner.replace('+', "/"));
        let repos = System::FORGES.map(|system| Repo::new(system, &host, &owner, name).ok());
        let repos = repos.iter().flatten().chain(self.projects.iter().map(|(it, _)| it));
        let number = slug.rsplit('-').next()?.parse().ok()?;
        let mut items = repos.flat_map(|repo| [repo.item(number), repo.pull(number)]);
        items.find(|item| path.starts_with(self.work(&Target::from(item))))
    }

    /// The checkout in a reviewer's folder, which it can't change.
    pub fn reviewed_code(&self, reviewer: &Target) -> PathBuf {
        self.work(reviewer).join("code")
    }

    pub fn home(&self, owner: &Target) -> PathBuf {
        self.root.join("homes").join(self.name(owner))
    }

    /// Holds the checkouts of a repository's items.
    pub fn checkouts(&self, repo: &Repo) -> PathBuf {
        self.of_repo("checkouts", repo)
    }

    pub fn mirror(&self, repo: &Repo) -> PathBuf {
        self.of_repo("mirrors", repo)
    }

    /// Holds the records of who made which of a repository's branches.
    pub fn branches(&self, repo: &Repo) -> PathBuf {
        self.of_repo("branches", repo)
    }

    /// Lists the branches that an agent has pushed to.
    pub fn pushed_by(&self, agent: &str) -> PathBuf {
        self.root.join("pushed").join(format!("{agent}.json"))
    }

    /// Holds what an agent has sent, until the forge has it or it is refused.
    pub fn incoming(&self) -> PathBuf {
        self.root.join("incoming")
    }

    /// The part of git's config in a sandbox that changes while that lives.
    pub fn git_routes(&self) -> PathBuf {
        self.root.join("git").join(&self.instance).join("submodules")
    }

    fn of_repo(&self, kind: &str, repo: &Repo) -> PathBuf {
        let project = self.projects.iter().find(|(project, _)| project == repo);
        let repo = project.map_or(repo, |(_, code)| code);
        let parts = [kind, &repo.host_folder(), &repo.owner_folder(), repo.name()];
        self.root.join(parts.join("/").to_ascii_lowercase())
    }

    /// Unique among all that share the workspace root.
    pub fn name(&self, owner: &Target) -> String {
        match owner {
            Target::Item(item) => item.unique_slug(),
            Target::Reviewer(item) => format!("review-{}-{}", item.unique_slug(), self.instance),
            Target::Standing(name) => format!("standing-{name}-{}", self.instance),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkouts_path_says_whose_it_is() {
        let projects = vec![("jira:a.example/OPS".parse().unwrap(), "a/b".parse().unwrap())];
        let folders =
            ConfinedFolders { root: "/w/.confined".into(), instance: "0".into(), projects };
        for name in [
            "Octo/App-2#15",
            "ghe.example:8443/a-b/c#1",
            "gitlab:lab.example/a/b/c#1",
            "gitlab:lab.example/a/b/c!1",
            "jira:a.example/OPS-1",
        ] {
            let item = ItemRef::parse(name, Repo::GITHUB_COM).unwrap();
            let checkout = folders.work(&Target::from(&item));
            assert_eq!(folders.item_at(&checkout.join("src")), Some(item));
            assert_eq!(folders.item_at(checkout.parent().unwrap()), None);
        }
    }
}
