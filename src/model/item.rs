//! Names of repositories and work items. They keep their letter case and compare without it.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use super::{Error, Person, Result, System, as_text};

/// What a name means that leaves out its system, or its host too.
pub trait Hosts {
    fn default_host(&self) -> &str;
    fn system_of(&self, host: &str) -> System;
}

/// One GitHub host, and no other system.
impl Hosts for str {
    fn default_host(&self) -> &str {
        self
    }

    fn system_of(&self, _: &str) -> System {
        System::GitHub
    }
}

/// For a name that is written in this repository.
impl Hosts for Repo {
    fn default_host(&self) -> &str {
        &self.host
    }

    fn system_of(&self, host: &str) -> System {
        if host.eq_ignore_ascii_case(&self.host) { self.system } else { System::GitHub }
    }
}

/// A repository, written `[host/]owner/name` on GitHub and `system:host/owner/name` elsewhere.
/// Every part is safe as one path component.
#[derive(Clone, Debug)]
pub struct Repo {
    system: System,
    host: Arc<str>,
    owner: Arc<str>,
    name: Arc<str>,
}

impl Repo {
    pub const GITHUB_COM: &str = "github.com";

    pub fn new(system: System, host: &str, owner: &str, name: &str) -> Result<Self> {
        if !is_host(host) || !is_name(owner) || !is_name(name) {
            return Err(not_a_repo(&format!("{host}/{owner}/{name}")));
        }
        Ok(Self {
            system,
            host: host.to_ascii_lowercase().into(),
            owner: owner.into(),
            name: name.into(),
        })
    }

    /// Reads `[host/]owner/name`, `system:host/owner/name` or a repository's URL.
    pub fn parse(text: &str, hosts: &(impl Hosts + ?Sized)) -> Result<Self> {
        let text = text.trim();
        let path = without_scheme(text).unwrap_or(text).trim_end_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        let (host, owner, name) = match path.split('/').collect::<Vec<_>>()[..] {
            [owner, name] if without_scheme(text).is_none() => (hosts.default_host(), owner, name),
            [host, owner, name] => (host, owner, name),
            _ => return Err(not_a_repo(text)),
        };
        // `gitea:3000` is a host and its port.
        let named = System::FORGES.into_iter().find_map(|system| {
            let host = without_prefix(host, system.name())?.strip_prefix(':')?;
            is_host(host).then_some((system, host))
        });
        let (system, host) = named.unwrap_or_else(|| (hosts.system_of(host), host));
        Self::new(system, host, owner, name).map_err(|_| not_a_repo(text))
    }

    /// Another repository on the same host.
    pub fn beside(&self, owner: &str, name: &str) -> Result<Self> {
        Self::new(self.system, &self.host, owner, name)
    }

    pub fn system(&self) -> System {
        self.system
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its host as a folder's name. A colon would split any `PATH` entry below that folder, but
    /// GitHub's folders already exist under their names.
    pub fn host_folder(&self) -> String {
        match self.system {
            System::GitHub => self.host.to_string(),
            _ => self.host.replace(':', "_"),
        }
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `owner/name`, whatever the host.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// `[host/]owner/name`, which leaves its system to the config.
    pub fn short(&self) -> String {
        match self.host() {
            Self::GITHUB_COM => self.full_name(),
            host => format!("{host}/{}/{}", self.owner, self.name),
        }
    }

    /// Its server's address.
    pub fn origin(&self) -> String {
        self.system.origin(&self.host)
    }

    pub fn url(&self) -> String {
        [&self.origin(), self.owner(), self.name()].join("/")
    }

    /// `user@host`. On `ghe.com` the user is the enterprise's subdomain.
    pub fn ssh_login(&self) -> String {
        // A port in the host is the web server's, not sshd's.
        let host = self.host().split(':').next().unwrap_or_default();
        format!("{}@{host}", host.strip_suffix(".ghe.com").unwrap_or("git"))
    }

    pub fn item(&self, number: u64) -> ItemRef {
        ItemRef { repo: self.clone(), number }
    }

    /// The issue that a branch such as `fix/issue-7` names.
    pub fn item_named_by(&self, branch: &str) -> Option<ItemRef> {
        branch.to_ascii_lowercase().split("issue").skip(1).find_map(|rest| {
            let digits =
                rest.strip_prefix(['-', '/'])?.split(|c: char| !c.is_ascii_digit()).next()?;
            item_number(digits).map(|number| self.item(number))
        })
    }

    /// The same text for every spelling of this repository.
    pub fn key(&self) -> String {
        self.to_string().to_ascii_lowercase()
    }

    fn parts(&self) -> [&str; 3] {
        [self.host(), self.owner(), self.name()]
    }

    /// Its bytes in lower case, after the first `skipped` parts.
    fn folded(&self, skipped: usize) -> impl Iterator<Item = u8> + '_ {
        self.parts()
            .into_iter()
            .skip(skipped)
            .flat_map(|part| part.bytes().chain([b'/']))
            .map(|byte| byte.to_ascii_lowercase())
    }
}

fn not_a_repo(text: &str) -> Error {
    Error::invalid(format!("{text:?} is not a repository; write owner/name or host/owner/name"))
}

fn is_name(part: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    (1..=100).contains(&part.len()) && part.chars().all(allowed) && part != "." && part != ".."
}

/// A host needs a dot or a port, which tells it from an owner.
fn is_host(part: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || ".:-".contains(c);
    part.len() <= 253
        && part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(allowed)
        && part.contains(['.', ':'])
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn without_scheme(text: &str) -> Option<&str> {
    without_prefix(text, "https://").or_else(|| without_prefix(text, "http://"))
}

impl PartialEq for Repo {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Repo {}

impl Ord for Repo {
    fn cmp(&self, other: &Self) -> Ordering {
        // No two repositories share a name's memory, and sorting many items mostly meets clones.
        if Arc::ptr_eq(&self.name, &other.name) {
            return Ordering::Equal;
        }
        if self.system != other.system {
            return self.system.cmp(&other.system);
        }
        let (own, theirs) = (self.parts(), other.parts());
        match (0..own.len()).find(|&part| own[part] != theirs[part]) {
            Some(part) => self.folded(part).cmp(other.folded(part)),
            None => Ordering::Equal,
        }
    }
}

impl PartialOrd for Repo {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Repo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.folded(0).for_each(|byte| state.write_u8(byte));
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.system != System::GitHub {
            write!(f, "{}:", self.system.name())?;
        }
        if self.host() != Self::GITHUB_COM {
            write!(f, "{}/", self.host)?;
        }
        write!(f, "{}/{}", self.owner, self.name)
    }
}

impl FromStr for Repo {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, Self::GITHUB_COM)
    }
}

as_text!(Repo);

/// An issue or a pull request, written `system:[host/]owner/repo#N`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemRef {
    pub repo: Repo,
    pub number: u64,
}

impl ItemRef {
    /// Reads a ref, `owner/repo#N` or a URL. Only the short form takes the default host:
    /// a ref that names no host means github.com, as it does in every stored record.
    pub fn parse(text: &str, hosts: &(impl Hosts + ?Sized)) -> Result<Self> {
        let text = text.trim();
        let parsed = match (without_scheme(text), without_prefix(text, "github:")) {
            (Some(url), _) => Self::from_url(url, hosts),
            (_, Some(short)) => Self::from_short(short, Repo::GITHUB_COM),
            _ => Self::from_short(text, hosts),
        };
        parsed.ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is not a work item; write owner/repo#7, github:owner/repo#7 or its URL"
            ))
        })
    }

    fn from_short(text: &str, hosts: &(impl Hosts + ?Sized)) -> Option<Self> {
        let (repo, number) = text.rsplit_once('#')?;
        Some(Repo::parse(repo, hosts).ok()?.item(item_number(number)?))
    }

    fn from_url(url: &str, hosts: &(impl Hosts + ?Sized)) -> Option<Self> {
        let path = url.split(['#', '?']).next()?;
        let [host, owner, name, kind, number, ..] = path.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let system = hosts.system_of(host);
        let host =
            without_prefix(host, "www.").filter(|_| system == System::GitHub).unwrap_or(host);
        let repo = Repo::new(system, host, owner, name).ok()?;
        matches!(kind.to_ascii_lowercase().as_str(), "issues" | "pull" | "pulls")
            .then_some(repo.item(item_number(number)?))
    }

    pub fn system(&self) -> System {
        self.repo.system
    }

    pub fn no_session(&self) -> Error {
        let start = format!("the-loop sessions start {}", self.short());
        Error::not_found(format!("{self} has no session; start one with `{start}`"))
    }

    /// Whoever has this login where the item is.
    pub fn person(&self, login: &str) -> Person {
        self.system().person(login)
    }

    /// `[host/]owner/repo#N`, as people write it.
    pub fn short(&self) -> String {
        format!("{}#{}", self.repo.short(), self.number)
    }

    /// For a pull request, the forge redirects this.
    pub fn url(&self) -> String {
        format!("{}/issues/{}", self.repo.url(), self.number)
    }

    /// Its address, if it is known to be a pull request.
    pub fn pull_url(&self) -> String {
        let kind = if self.system() == System::GitHub { "pull" } else { "pulls" };
        format!("{}/{kind}/{}", self.repo.url(), self.number)
    }

    /// The same text for every spelling of this item.
    pub fn key(&self) -> String {
        self.to_string().to_ascii_lowercase()
    }

    /// `github-[host-]owner-repo-N`. Two items can share one (`a-b/c`, `a/b-c`), so whatever
    /// is named after it must check for that, and fall back to [`Self::unique_slug`].
    pub fn slug(&self) -> String {
        format!(
            "{}-{}-{}",
            self.system().name(),
            self.repo.short().replace(['/', ':'], "-"),
            self.number
        )
    }

    /// A slug that no other item has, in one spelling whatever the ref's letter case.
    pub fn unique_slug(&self) -> String {
        let repo = self.repo.short().to_ascii_lowercase();
        let hash = super::digest(&repo);
        format!(
            "{}-{}-{}-{}",
            self.system().name(),
            repo.replace(['/', ':'], "-"),
            &hash[..8],
            self.number
        )
    }
}

fn item_number(text: &str) -> Option<u64> {
    let digits = text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|&number| digits && number > 0)
}

impl fmt::Display for ItemRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}#{}", self.system().name(), self.repo.short(), self.number))
    }
}

impl FromStr for ItemRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, Repo::GITHUB_COM)
    }
}

as_text!(ItemRef);

/// What an agent works for, and so what a message can be addressed to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Item(ItemRef),
    /// A standing session, written `standing:<name>`.
    Standing(String),
}

impl Target {
    pub fn item(&self) -> Option<&ItemRef> {
        match self {
            Self::Item(item) => Some(item),
            Self::Standing(_) => None,
        }
    }

    /// The same text for every spelling of this target.
    pub fn key(&self) -> String {
        self.to_string().to_ascii_lowercase()
    }
}

impl From<ItemRef> for Target {
    fn from(item: ItemRef) -> Self {
        Self::Item(item)
    }
}

impl From<&ItemRef> for Target {
    fn from(item: &ItemRef) -> Self {
        Self::Item(item.clone())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Item(item) => item.fmt(f),
            Self::Standing(name) => f.pad(&format!("standing:{name}")),
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("standing:") {
            Some(name) if is_name(name) => Ok(Self::Standing(name.to_owned())),
            _ => text.parse().map(Self::Item),
        }
    }
}

as_text!(Target);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn every_spelling_names_the_same_item() {
        let item: ItemRef = "github:octo/app#15".parse().unwrap();
        for text in [
            "octo/app#15",
            " GitHub:Octo/App#15 ",
            "github:github.com/octo/app#15",
            "https://github.com/octo/app/issues/15#issuecomment-1",
            "HTTPS://www.GitHub.com/OCTO/app/pull/15/files?w=1",
        ] {
            assert_eq!(text.parse::<ItemRef>().unwrap(), item, "{text}");
        }
    }

    #[test]
    fn only_the_short_form_takes_the_default_host() {
        let parse = |text| ItemRef::parse(text, "ghe.example").unwrap().to_string();
        assert_eq!(parse("octo/app#1"), "github:ghe.example/octo/app#1");
        assert_eq!(parse("github:octo/app#1"), "github:octo/app#1");
    }

    #[test]
    fn a_ref_keeps_its_system_and_a_short_name_takes_that_of_its_host() {
        for (host, origin) in [
            ("code.example", "https://code.example"),
            ("gitea:3000", "https://gitea:3000"),
            ("127.0.0.1:3000", "http://127.0.0.1:3000"),
            ("localhost.example", "https://localhost.example"),
        ] {
            let item: ItemRef = format!("gitea:{host}/ann/app#7").parse().unwrap();
            assert_eq!((item.system(), item.repo.origin()), (System::Gitea, origin.into()));
            assert_eq!(item.to_string().parse::<ItemRef>().unwrap(), item);
            assert_eq!(item.repo.to_string().parse::<Repo>().unwrap(), item.repo);
            for text in [item.short(), item.url(), "ann/app#7".into()] {
                assert_eq!(ItemRef::parse(&text, &item.repo).unwrap(), item, "{text}");
                assert_ne!(text.parse::<ItemRef>().unwrap(), item, "{text}");
            }
        }
    }

    #[test]
    fn a_branch_names_its_issue() {
        let repo: Repo = "octo/app".parse().unwrap();
        let number = |branch| repo.item_named_by(branch).map(|item| item.number);
        assert_eq!(
            ["fix/Issue-12-x", "issue/3", "issues", "issue-x"].map(number),
            [Some(12), Some(3), None, None]
        );
    }

    #[test]
    fn malformed_refs_are_refused() {
        for text in
            ["", "#1", "octo/app", "octo/app#0", "octo/app#+1", "../app#1", "a/b/c#1", "a b/c#1"]
        {
            assert!(text.parse::<ItemRef>().is_err(), "{text}");
        }
    }

    #[test]
    fn colliding_slugs_have_distinct_unique_slugs() {
        let [one, two] = ["a-b/c#1", "a/b-c#1"].map(|text| text.parse::<ItemRef>().unwrap());
        assert_eq!(one.slug(), two.slug());
        assert_ne!(one.unique_slug(), two.unique_slug());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn refs_round_trip(text in "(ghe\\.example/)?[A-Za-z0-9][A-Za-z0-9-]{0,9}/[A-Za-z0-9_-]{1,9}#[1-9][0-9]{0,8}") {
            let item: ItemRef = text.parse().unwrap();
            prop_assert_eq!(item.short(), text.clone());
            for form in [item.to_string(), item.url(), text.to_uppercase()] {
                prop_assert_eq!(&form.parse::<ItemRef>().unwrap(), &item);
            }
        }

        #[test]
        fn whatever_parses_is_safe_in_a_path(text in "(github:|https://)?[a-c./:é\\\\ -]{0,12}(#|/issues/)[0-9]{1,22}") {
            if let Ok(item) = text.parse::<ItemRef>() {
                prop_assert!(!item.slug().contains(['/', '\\', ' ']));
                prop_assert!(![item.repo.host(), item.repo.owner(), item.repo.name()].contains(&".."));
            }
        }
    }
}
