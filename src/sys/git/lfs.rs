//! Git LFS objects, between the forge and a mirror. Its store is filled only by downloads.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::mirror::Mirror;
use super::repository::{Access, advised};
use crate::model::{Context, Error, Result};
use crate::store::file::{self, io_error};

/// No plan of GitHub's takes more.
const LARGEST: u64 = 5 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub struct LfsObject {
    pub oid: String,
    pub size: u64,
}

impl LfsObject {
    pub fn check(&self) -> Result<()> {
        if self.oid.len() != 64
            || !self.oid.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        {
            return Err(Error::refused("an LFS object is named by its SHA-256, in lower-case hex"));
        }
        if self.size > LARGEST {
            let limit = LARGEST >> 30;
            return Err(Error::refused(format!(
                "an LFS file may have {limit} GiB at most; split it"
            )));
        }
        Ok(())
    }

    fn path_in(&self, repository: &Path) -> Result<PathBuf> {
        self.check()?;
        Ok(repository
            .join("lfs/objects")
            .join(&self.oid[..2])
            .join(&self.oid[2..4])
            .join(&self.oid))
    }
}

impl Mirror<'_> {
    pub fn download(&self, object: &LfsObject) -> Result<File> {
        let path = object.path_in(&self.path)?;
        // git-lfs would throw a stored object away if it were told another size.
        if !path.exists() {
            let LfsObject { oid, size } = object;
            let version = "version https://git-lfs.github.com/spec/v1";
            let pointer = format!("{version}\noid sha256:{oid}\nsize {size}\n");
            let mut smudge = self.lfs();
            smudge.arg("smudge").env_remove("GIT_LFS_SKIP_SMUDGE");
            let git = self.git.writing_to(Path::new("/dev/null"));
            advised(git.finish_with(smudge, Access::Remote, &pointer)?, "git lfs smudge")?;
        }
        File::open(&path).map_err(|error| io_error("read", &path, &error))
    }

    /// Sends the forge an object, by way of an empty folder, if `contents` are what it names.
    /// `may_send` is asked last, since `contents` can take any time to come.
    pub fn upload(
        &self,
        object: &LfsObject,
        contents: impl Read,
        folder: &Path,
        may_send: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let path = object.path_in(folder)?;
        file::create_parent(&path)?;
        let stored = File::create(&path).and_then(|file| copy(contents.take(object.size), file));
        if stored.context(|| "take the LFS object")? != object.oid {
            return Err(Error::refused(format!(
                "what was sent is not the LFS object {}; run `git lfs fsck`",
                object.oid
            )));
        }
        // A repository of its own, whose `HEAD` has the default branch's `.lfsconfig`.
        let scratch = Mirror::new(self.git, folder.to_owned());
        scratch.create()?;
        self.lend_to(&folder.join("objects"))?;
        file::write(&folder.join("HEAD"), self.local(&["rev-parse", "HEAD"])?.as_bytes())?;
        let mut push = scratch.lfs();
        push.args(["push", "--object-id", "origin", &object.oid]);
        may_send()?;
        advised(self.git.finish(push, Access::Remote)?, "git lfs push").map(drop)
    }

    fn lfs(&self) -> Command {
        let mut command = self.command(Access::Remote);
        for setting in [
            "storage=lfs",
            "fetchinclude=",
            "fetchexclude=",
            "skipdownloaderrors=false",
            "locksverify=false",
        ] {
            command.args(["-c", &format!("lfs.{setting}")]);
        }
        command.arg("lfs").current_dir(&self.path);
        command
    }
}

/// Returns the SHA-256.
fn copy(mut from: impl Read, mut to: File) -> io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        let read = from.read(&mut buffer)?;
        if read == 0 {
            return Ok(hex::encode(hash.finalize()));
        }
        hash.update(&buffer[..read]);
        to.write_all(&buffer[..read])?;
    }
}
