//! The files and folders that a config names. One that is missing fails only the work that needs
//! it, so the config loads all the same.

use std::fs;
use std::io;
use std::path::Path;

use rustix::fs::Access;

use super::{Config, Problem, Severity};

impl Config {
    /// The files besides the config that are read, believed or run outside any sandbox.
    pub fn trusted_files(&self) -> impl Iterator<Item = &Path> {
        let routing = &self.routing;
        let prompts = self.standing_sessions.sessions.iter().map(|session| &session.prompt_file);
        let prompts = prompts.chain([&routing.prompt_template, &routing.spawn_prompt_template]);
        let git = Some(&routing.workspace.git_binary).filter(|git| git.is_absolute());
        let graphs = self.graphs.iter().map(|graph| &graph.path);
        let of_cluster = self.cluster.files().into_iter().map(|(_, path)| path);
        prompts.flatten().chain(graphs).chain(git).map(|path| path.as_path()).chain(of_cluster)
    }

    /// A missing folder is only a warning, as it may be made or mounted before it is needed.
    pub fn unusable_paths(&self) -> Vec<Problem> {
        let mut found = Vec::new();
        let mut check = |key: &str, path: Option<&Path>, kind: Kind| {
            let fault = path.and_then(|path| Some((path, kind.check(path).err()?)));
            found.extend(fault.map(|(path, why)| {
                let message = format!("cannot use {}: {why}", path.display());
                Problem::new(kind.severity(), &self.path, message, kind.fix()).at_key(key)
            }));
        };
        let (routing, workspace) = (&self.routing, &self.routing.workspace);
        check("routing.promptTemplate", routing.prompt_template.as_deref(), Kind::Text);
        check("routing.spawnPromptTemplate", routing.spawn_prompt_template.as_deref(), Kind::Text);
        if workspace.root.is_none() {
            check("routing.spawnWorkdir", Some(&routing.spawn_workdir), Kind::Folder);
        } else if workspace.git_binary.is_absolute() {
            check("routing.workspace.gitBinary", Some(&workspace.git_binary), Kind::Program);
        }
        let standing = &self.standing_sessions;
        for (index, session) in standing.sessions.iter().enumerate().filter(|_| standing.enabled) {
            let key = |field| format!("standingSessions.sessions[{index}].{field}");
            check(&key("promptFile"), session.prompt_file.as_deref(), Kind::Text);
            check(&key("cwd"), session.cwd.as_deref(), Kind::Folder);
        }
        found
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Program,
    Folder,
}

impl Kind {
    fn check(self, path: &Path) -> io::Result<()> {
        let found = path.metadata()?;
        match self {
            Self::Folder if found.is_dir() => Ok(()),
            Self::Folder => Err(io::Error::other("not a folder")),
            _ if !found.is_file() => Err(io::Error::other("not a regular file")),
            Self::Text => fs::read_to_string(path).map(drop),
            Self::Program => Ok(rustix::fs::access(path, Access::EXEC_OK)?),
        }
    }

    fn severity(self) -> Severity {
        if self == Self::Folder { Severity::Warning } else { Severity::Error }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Text => "correct the path, save the file there as UTF-8, or remove the key",
            Self::Program => "correct the path, or remove the key",
            Self::Folder => "correct the path, or create the folder",
        }
    }
}
