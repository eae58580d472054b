//! Files in a folder that an agent can write, where a link must not lead anyone elsewhere.
//!
//! Each name is opened in the folder before it, and the kernel refuses a link, so no swap can come
//! in between. `openat2` would do that at once, but `RestrictSUIDSGID=` denies it to our units.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use rustix::fs::{CWD, Mode, OFlags, mkdirat, openat};
use rustix::io::Errno;

use super::file;
use super::lock::Lock;
use crate::model::{Error, Result};

/// Whoever lists a folder goes on to look at each name.
const MOST_NAMES: usize = 20_000;

/// A plain file or a folder below `top`. `None` if it is neither, or if a link or `..` is on the
/// way there.
pub fn open(top: &Path, path: &Path) -> io::Result<Option<File>> {
    let file = match open_any(top, path) {
        Ok(file) => file,
        Err(error) => {
            return match Errno::from_io_error(&error) {
                Some(
                    Errno::NOENT
                    | Errno::NOTDIR
                    | Errno::LOOP
                    | Errno::XDEV
                    | Errno::NXIO
                    | Errno::ACCESS
                    | Errno::INVAL
                    | Errno::NAMETOOLONG,
                ) => Ok(None),
                _ => Err(error),
            };
        }
    };
    let kind = file.metadata()?.file_type();
    Ok((kind.is_file() || kind.is_dir()).then_some(file))
}

/// Like [`open`], for whoever reports why there is nothing to read. It may be of any kind.
pub fn open_any(top: &Path, path: &Path) -> io::Result<File> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if path != top => Dir::open(top, parent)?.file(name.as_ref()),
        _ => Dir::open(top, path)?.file(".".as_ref()),
    }
}

/// An open folder. It stays the same one, whatever happens to the names that led to it.
pub struct Dir {
    handle: OwnedFd,
    path: PathBuf,
}

/// A lock that is known by its folder's handle, which must outlive it.
pub struct LockIn {
    _lock: Lock,
    _dir: Dir,
}

impl Dir {
    pub fn open(top: &Path, path: &Path) -> io::Result<Self> {
        Self::walk(top, path, false)
    }

    /// Makes what is missing below `top`, but never `top` itself.
    pub fn create(top: &Path, path: &Path) -> io::Result<Self> {
        Self::walk(top, path, true)
    }

    fn walk(top: &Path, path: &Path, creates: bool) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let mut handle = openat(CWD, top, flags, Mode::empty())?;
        for part in path.strip_prefix(top).map_err(|_| Errno::XDEV)?.components() {
            let Component::Normal(name) = part else { return Err(Errno::XDEV.into()) };
            let step = || openat(&handle, name, flags | OFlags::NOFOLLOW, Mode::empty());
            handle = match step() {
                Err(Errno::NOENT) if creates => match mkdirat(&handle, name, Mode::RWXU) {
                    Ok(()) | Err(Errno::EXIST) => step()?,
                    Err(error) => return Err(error.into()),
                },
                opened => opened?,
            };
        }
        Ok(Self { handle, path: path.to_owned() })
    }

    fn file(&self, name: &Path) -> io::Result<File> {
        // Opening a pipe would wait for its writer.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        Ok(openat(&self.handle, name, flags | OFlags::NOFOLLOW, Mode::empty())?.into())
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let entries = std::fs::read_dir(self.pinned())?.take(MOST_NAMES + 1);
        let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let names = names.collect::<io::Result<Vec<_>>>()?;
        if names.len() > MOST_NAMES {
            return Err(io::Error::other(format!("it has more than {MOST_NAMES} entries")));
        }
        Ok(names)
    }

    /// As [`file::write`]. A link of that name is replaced, and not followed.
    pub fn write(&self, name: &str, contents: &[u8], mode: Option<Permissions>) -> Result<()> {
        self.at(name, |path| file::write(path, contents))?;
        let set = mode.map_or(Ok(()), |mode| self.file(name.as_ref())?.set_permissions(mode));
        set.map_err(|error| file::io_error("write", &self.path.join(name), &error))
    }

    /// As [`file::set_aside`].
    pub fn set_aside(&self, name: &str) -> Result<PathBuf> {
        let kept = self.at(name, file::set_aside)?;
        Ok(self.path.join(kept.file_name().unwrap_or_default()))
    }

    pub fn lock(self, name: &str, patience: Duration) -> Result<LockIn> {
        Ok(LockIn { _lock: self.at(name, |path| Lock::acquire(path, patience))?, _dir: self })
    }

    /// `act` must follow no link at the end of the path that it is given.
    fn at<T>(&self, name: &str, act: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(Error::invalid(format!("{name:?} is not the name of a file")));
        }
        let pinned = self.pinned();
        act(&Path::new(&pinned).join(name)).map_err(|error| {
            Error::new(error.kind, error.message.replace(&pinned, &self.path.to_string_lossy()))
        })
    }

    fn pinned(&self) -> String {
        format!("/proc/self/fd/{}", self.handle.as_raw_fd())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_what_really_lies_below_is_opened() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().join("top");
        fs::create_dir_all(top.join("own")).unwrap();
        fs::write(top.join("own/file"), "").unwrap();
        fs::write(scratch.path().join("secret"), "").unwrap();
        symlink("../secret", top.join("link")).unwrap();
        symlink("..", top.join("up")).unwrap();
        rustix::fs::mkfifoat(CWD, top.join("pipe"), Mode::RWXU).unwrap();
        assert!(open(&top, &top.join("own/file")).unwrap().is_some());
        for name in ["link", "up/secret", "../secret", "pipe", "absent", "/etc/passwd"] {
            assert!(open(&top, &top.join(name)).unwrap().is_none(), "{name}");
        }
    }

    #[test]
    fn a_link_that_is_swapped_in_takes_no_write_elsewhere() {
        let scratch = tempfile::tempdir().unwrap();
        let [top, outside] = ["top", "outside"].map(|name| scratch.path().join(name));
        fs::create_dir(&top).unwrap();
        fs::create_dir(&outside).unwrap();
        let dir = Dir::create(&top, &top.join("a/b")).unwrap();
        fs::rename(top.join("a"), top.join("moved")).unwrap();
        symlink(&outside, top.join("a")).unwrap();
        assert!(Dir::create(&top, &top.join("a/b")).is_err());

        symlink(outside.join("file"), top.join("moved/b/file")).unwrap();
        dir.write("file", b"ours", None).unwrap();
        assert_eq!(fs::read(top.join("moved/b/file")).unwrap(), b"ours");

        symlink(outside.join("lock"), top.join("link")).unwrap();
        rustix::fs::mkfifoat(CWD, top.join("pipe"), Mode::RWXU).unwrap();
        for name in ["link", "pipe"] {
            let error = Dir::open(&top, &top).unwrap().lock(name, Duration::ZERO).err().unwrap();
            assert!(error.message.contains(&format!("top/{name}")), "{error}");
        }
        assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
    }
}
