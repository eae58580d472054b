//! From the config and an agent's name to the plan of its sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use secrecy::ExposeSecret;

use super::mounts::{Kind, Mounts};
use super::obstacle::Obstacle;
use super::plan::{Entry, HomeEntry, OWN_FILES, Peer, Plan, THE_LOOP};
use super::toolchains::Toolchains;
use super::{git_config, socket};
use crate::config::{
    self, AgentCli, CONFIG_VARIABLE, Config, ConfinedFolders, NETWORK_VARIABLES,
    WORK_ITEM_VARIABLE, resolved,
};
use crate::model::{Error, Result, Target};
use crate::store::file;
use crate::sys::process;

/// Each says where a toolchain is, when that is not the usual place.
const TOOLCHAIN_VARIABLES: [&str; 5] =
    ["RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "JAVA_HOME", "GOROOT"];
/// They would lead out of the agent's own home, or to a socket that isn't there.
const DROPPED_VARIABLES: [&str; 6] = [
    CONFIG_VARIABLE,
    "HOME",
    "SSH_AUTH_SOCK",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "XDG_RUNTIME_DIR",
];
/// Debian's `/etc/profile` sets a PATH of its own.
const PROFILE: &str = "PATH=$THE_LOOP_PATH\n";

/// One agent's sandbox. Its CLI, its setup command, its tests and git each get one like it.
pub struct Sandbox<'a> {
    config: &'a Config,
    folders: ConfinedFolders,
    home: PathBuf,
    mounts: Mounts,
    variables: BTreeMap<String, String>,
    peer: Peer,
    entry: Entry,
    has_identity: bool,
}

impl<'a> Sandbox<'a> {
    /// As it reads inside, where bubblewrap is the first process.
    pub const COMMANDS_PID: i32 = 2;

    /// `None` while the sandbox is off. `folder` is where the agent works.
    pub fn of(config: &'a Config, owner: &Target, folder: &Path) -> Result<Option<Self>> {
        config.confined().map(|folders| Self::new(config, &folders, owner, folder)).transpose()
    }

    /// That of the item in whose confined checkout `path` lies, if there is one. What an agent left
    /// there is no safer once the sandbox is off.
    pub fn around(config: &'a Config, path: &Path) -> Result<Option<Self>> {
        let Some((item, folders)) =
            config.confined_folders().and_then(|it| Some((it.item_at(path)?, it)))
        else {
            return Ok(None);
        };
        let owner = Target::from(config.respelled(&item));
        Self::new(config, &folders, &owner, &folders.work(&owner)).map(Some)
    }

    fn new(
        config: &'a Config,
        folders: &ConfinedFolders,
        owner: &Target,
        folder: &Path,
    ) -> Result<Self> {
        let home = folders.home(owner);
        let peer = Peer { owner: owner.clone(), folder: resolved(folder), hook_folder: None };
        let (mounts, variables, entry) = Default::default();
        let mut sandbox = Self {
            config,
            folders: folders.clone(),
            home: home.clone(),
            mounts,
            variables,
            peer,
            entry,
            has_identity: true,
        };
        file::create_dir(&home)?;
        if owner.item().is_none() && folder == folders.work(owner) {
            file::create_dir(folder)?;
        }
        sandbox.share(&home);
        match owner {
            _ if sandbox.peer.folder == folders.work(owner) => sandbox.share(folder),
            Target::Standing(_) => {
                sandbox.share_operators(folder, &format!("the cwd of {owner}"))?
            }
            Target::Item(_) | Target::Reviewer(_) => {
                return Err(Error::refused(format!(
                    "{} is not the checkout of {owner}, and a confined agent works nowhere else",
                    folder.display()
                )));
            }
        }
        if let Target::Reviewer(_) = owner {
            let code = folders.reviewed_code(owner);
            sandbox.mounts.show_as(&code, &code);
        }
        for path in &config.routing.sandbox.write {
            sandbox.share_operators(path, "routing.sandbox.write")?;
            sandbox.link_in_home(path);
        }
        for path in &config.routing.sandbox.read {
            sandbox.show(path);
            sandbox.link_in_home(path);
        }
        sandbox.put_in_home(".profile", HomeEntry::Seed(PROFILE.to_owned()));
        sandbox.entry.ports.extend(config.allowed_hosts_of(owner)?.forwarded_ports());
        sandbox.variables = config.session_passthrough()?;
        // The model's login is for the CLI alone, whose harness adds it.
        sandbox.variables.retain(|name, _| !AgentCli::is_login(name, &config.harnesses));
        sandbox
            .variables
            .extend(owner.item().map(|it| (WORK_ITEM_VARIABLE.into(), it.to_string())));
        Ok(sandbox)
    }

    /// Shows a file or a folder, read-only, if it exists.
    pub fn show(&mut self, path: &Path) {
        self.mounts.show(path, Kind::Read);
    }

    /// Shows a file or a folder, read-only, as `name` in [`OWN_FILES`].
    pub fn provide(&mut self, name: &str, from: &Path) -> PathBuf {
        let at = Path::new(OWN_FILES).join(name);
        self.mounts.show_as(from, &at);
        at
    }

    /// Lets the agent change a folder of ours.
    pub fn share(&mut self, path: &Path) {
        self.mounts.show(path, Kind::Write);
    }

    /// The same, as `name` in [`OWN_FILES`].
    pub fn share_as(&mut self, name: &str, from: &Path) -> PathBuf {
        let at = Path::new(OWN_FILES).join(name);
        self.mounts.share_as(from, &at);
        at
    }

    /// A file that only this one sandbox has, and that reaches no disk. Returns its path.
    pub fn put_in_memory(&mut self, name: &str, text: String) -> PathBuf {
        let at = Path::new("/var/tmp/.the-loop").join(name);
        self.entry.home.push((at.clone(), HomeEntry::Seed(text)));
        at
    }

    /// `name` is relative to the agent's home.
    pub fn put_in_home(&mut self, name: impl Into<PathBuf>, entry: HomeEntry) {
        self.entry.home.push((name.into(), entry));
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    /// For our own git, which commits nothing in the operator's name.
    pub fn leave_out_identity(&mut self) {
        self.has_identity = false;
    }

    /// Has the socket take the hooks of the agent with this folder under the state root.
    pub fn take_hooks_for(&mut self, folder: &Path) {
        self.peer.hook_folder = Some(folder.to_owned());
        self.entry.is_launch = true;
    }

    /// Covering what is private would not do here: the agent could rename the folder above it.
    fn share_operators(&mut self, path: &Path, named_by: &str) -> Result<()> {
        let (real, mut private) = (resolved(path), self.private_paths());
        let is_within = private.iter().any(|private| real.starts_with(private));
        private.push(operators_home());
        if is_within || private.iter().any(|private| private.starts_with(&real)) {
            return Err(Error::config(format!(
                "{named_by} is {}, through which an agent could change your home folder, \
                 the-loop's own files or other agents' work; name a folder apart from those",
                path.display()
            )));
        }
        let passed = self.config.session_passthrough()?.remove("PATH");
        let searched = passed.into_iter().chain(std::env::var("PATH").ok());
        let mut programs = vec![process::the_loop()?];
        searched.for_each(|path| programs.extend(std::env::split_paths(&path)));
        if programs.iter().any(|it| it.is_absolute() && resolved(it).starts_with(&real)) {
            return Err(Error::config(format!(
                "{named_by} is {}, which holds programs that run outside the sandbox; name a \
                 narrower folder, such as ~/.cargo/registry in place of ~/.cargo",
                path.display()
            )));
        }
        // The agent could rewrite a graph, or make a prompt a link to the env file.
        let is_below =
            |file: &&Path| file.ancestors().any(|part| resolved(part).starts_with(&real));
        if let Some(file) = self.config.trusted_files().find(is_below) {
            return Err(Error::config(format!(
                "{named_by} is {}, where an agent could replace {}; move that file elsewhere",
                path.display(),
                file.display()
            )));
        }
        self.share(path);
        Ok(())
    }

    /// What lies in the operator's home is at the same place in the agent's, where programs look.
    fn link_in_home(&mut self, path: &Path) {
        let name = config::home().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
        if let Some(name) = name.filter(|name| name.file_name().is_some() && path.exists()) {
            self.put_in_home(name, HomeEntry::Link(path.to_owned()));
        }
    }

    fn private_paths(&self) -> Vec<PathBuf> {
        let Config { layout, path, .. } = self.config;
        let runtime = format!("/run/user/{}", rustix::process::getuid().as_raw());
        let tmux = layout.tmux_socket().with_file_name("");
        let always =
            [layout.root().into(), layout.sessions_dir(), layout.event_log(), path.clone(), tmux];
        let app_key = &self.config.integrations.github.app.key_file;
        let named = [&self.config.env.file, app_key, &self.config.routing.workspace.root];
        let paths = always.into_iter().chain(named.into_iter().flatten().cloned());
        let paths = paths.chain(self.config.cluster.secret_files().cloned());
        paths.chain([runtime.into()]).map(|path| resolved(&path)).collect()
    }

    /// The command that runs `command` inside. Its program, its arguments, its folder and the
    /// variables set on it carry over, but for a model's login; those of this process do not.
    pub fn wrap(mut self, command: &Command) -> Result<Command> {
        let set = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let harnesses = &self.config.harnesses;
        let is_login = |name: &str| AgentCli::is_login(name, harnesses);
        for (name, value) in set.filter(|(name, _)| !name.to_str().is_some_and(is_login)) {
            self.set(&name.to_string_lossy(), value.to_string_lossy());
        }
        let path = self.variables.remove("PATH").unwrap_or_else(process::search_path);
        let bubblewrap = process::which("bwrap", &path, Path::new("/")).ok_or_else(|| {
            Error::failed(format!("the sandbox could not start: {}", Obstacle::not_installed()))
        })?;
        self.mounts.show_as(&process::the_loop()?, Path::new(THE_LOOP));
        let files = self.provide_git(&path)?;
        self.set_variables(&path);
        self.show_programs(&path);

        let Self { config, mounts, variables, peer, entry, .. } = self;
        let cwd = command.get_current_dir().map_or(peer.folder.clone(), resolved);
        let (mounts, outer_variables) = (mounts.in_order(), outer_variables(config));
        let plan = Plan { bubblewrap, mounts, files, cwd, variables, outer_variables, peer, entry };
        plan.host_of(command)
    }

    /// Whether a variable that is passed through arrives as it is.
    pub fn takes_variable(name: &str) -> bool {
        !NETWORK_VARIABLES.contains(&name) && !DROPPED_VARIABLES.contains(&name)
    }

    /// Returns the files that git needs.
    fn provide_git(&mut self, path: &str) -> Result<BTreeMap<String, String>> {
        let own = self.peer.owner.about().map(|it| self.config.code_of(&it.repo));
        let own = own.map(|repo| (repo.clone(), self.folders.mirror(repo)));
        own.iter().for_each(|(_, mirror)| self.show(&mirror.join("objects")));
        // Its folder is shown, since the file is replaced.
        let routes = self.folders.git_routes();
        let shown = self.provide("git", file::create_parent(&routes)?);
        let routes = shown.join(routes.file_name().unwrap_or_default());
        let own = own.as_ref().map(|(repo, mirror)| (repo, mirror.as_path()));
        let has_lfs = process::which("git-lfs", path, Path::new("/")).is_some();
        let settings = format!("{OWN_FILES}/gitconfig");
        self.set("GIT_CONFIG_SYSTEM", &settings);
        self.variables.remove("GIT_CONFIG_NOSYSTEM");
        let mut text = git_config::text(self.config, own.map(|(repo, _)| repo), &routes, has_lfs);
        if self.has_identity {
            text += &git_config::identity(self.config, own)?;
        }
        Ok(BTreeMap::from([
            (settings, text),
            (format!("{OWN_FILES}/bin/git-remote-the-loop"), git_config::remote_helper()),
        ]))
    }

    fn set_variables(&mut self, path: &str) {
        self.variables.retain(|name, _| Self::takes_variable(name));
        let mut network = self.config.network_variables();
        for name in NETWORK_VARIABLES {
            let value = match name.to_ascii_uppercase().as_str() {
                "NO_PROXY" => Some("localhost,127.0.0.1,::1".to_owned()),
                proxy if proxy.ends_with("_PROXY") => Some(format!("http://{}", socket::ADDRESS)),
                _ => network.remove(name).inspect(|authorities| self.show(Path::new(authorities))),
            };
            self.variables.extend(value.map(|value| (name.to_owned(), value)));
        }
        super::proxy_settings::add(&mut self.variables, &self.home);
        for name in ["PATH", "THE_LOOP_PATH"] {
            self.set(name, format!("{OWN_FILES}/bin:{path}"));
        }
        self.set("HOME", self.home.to_string_lossy().into_owned());
    }

    fn show_programs(&mut self, path: &str) {
        let (home, private) = (operators_home(), self.private_paths());
        let mut toolchains =
            Toolchains { mounts: &mut self.mounts, home: &home, private: &private };
        let managed = toolchains.show(path);
        for name in TOOLCHAIN_VARIABLES {
            let value = self.variables.get(name).cloned().or_else(|| std::env::var(name).ok());
            let shown = value.filter(|value| toolchains.read(Path::new(value)).is_some());
            self.variables.extend(shown.map(|value| (name.to_owned(), value)));
        }
        managed.iter().for_each(|folder| self.link_in_home(folder));
        let is_named = self.config.routing.sandbox.read.iter().any(|it| resolved(it) == home);
        // Some service accounts have `/` for a home.
        let home = Some(home).filter(|home| !is_named && home.parent().is_some());
        private.iter().chain(&home).for_each(|path| self.mounts.hide(path));
    }
}

fn operators_home() -> PathBuf {
    config::home().map_or_else(|| "/".into(), |home| resolved(&home))
}

/// A pane inherits none of a daemon's variables. What the env file holds is read from there anew.
fn outer_variables(config: &Config) -> BTreeMap<String, String> {
    let secrets = config
        .credential_names()
        .iter()
        .filter_map(|name| Some((name.clone(), config.secret(name)?.expose_secret().to_owned())));
    let names = config.env.session_passthrough.iter().map(String::as_str);
    let names = names.chain(NETWORK_VARIABLES).chain(["PATH", "SSH_AUTH_SOCK"]);
    let inherited = names.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
    let unsaved = secrets.chain(inherited).filter(|(name, value)| {
        config.saved_secret(name).is_none_or(|saved| saved.expose_secret() != value)
    });
    unsaved.chain([(CONFIG_VARIABLE.to_owned(), config.path.to_string_lossy().into())]).collect()
}
