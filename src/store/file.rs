//! Reading and writing state files. Every write is atomic, durable and private to the user.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempPath;

use crate::model::{Context, Error, Result, Time};

/// Occurs in the name of every file that was set aside as damaged.
pub const SET_ASIDE: &str = ".corrupt-";
/// Starts the name of a file that is about to replace another.
pub const TEMPORARY: &str = ".tmp-";

/// Creates a folder and its parents, for this user only.
pub fn create_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.map_err(|error| io_error("create", dir, &error))
}

/// The path, or as much of it as exists.
pub fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|path| path.exists()).unwrap_or(path)
}

/// Creates the folder that `path` is in, and returns it.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let dir = path.parent().unwrap_or(Path::new("/"));
    create_dir(dir)?;
    Ok(dir)
}

/// Replaces a file, mode 0600: a reader or a crash sees the old contents or the new, never a part.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let dir = create_parent(path)?;
    let replace = || -> io::Result<()> {
        // Not every file system has files without a name. Any other fault recurs.
        write_then_name(dir, contents)
            .or_else(|_| name_then_write(dir, contents))?
            .persist(path)?;
        File::open(dir)?.sync_all()
    };
    replace().map_err(|error| io_error("write", path, &error))
}

/// The file has no name until it is whole, so a kill during the slow part leaves nothing behind.
fn write_then_name(dir: &Path, contents: &[u8]) -> io::Result<TempPath> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(dir, flags, Mode::RUSR | Mode::WUSR)?);
    file.write_all(contents)?;
    file.sync_all()?;
    let open = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, &open, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    };
    Ok(tempfile::Builder::new().prefix(TEMPORARY).make_in(dir, link)?.into_temp_path())
}

fn name_then_write(dir: &Path, contents: &[u8]) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix(TEMPORARY).tempfile_in(dir)?;
    file.as_file_mut().write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

/// Tries a write that leaves no trace, which also finds a spent quota and a lack of inodes.
pub fn probe(dir: &Path) -> io::Result<()> {
    tempfile::tempfile_in(nearest_existing(dir))?.write_all(&[1; 4096])
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut text =
        serde_json::to_vec_pretty(value).context(|| format!("encode {}", path.display()))?;
    text.push(b'\n');
    write(path, &text)
}

/// A file's contents, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    absent_is_none(fs::read(path)).map_err(|error| io_error("read", path, &error))
}

/// What reading a JSON file found.
pub enum Stored<T> {
    Absent,
    Sound(T),
    Damaged(Error),
}

pub fn inspect_json<T: DeserializeOwned>(path: &Path) -> Result<Stored<T>> {
    Ok(match read(path)?.map(|bytes| serde_json::from_slice(&bytes)) {
        None => Stored::Absent,
        Some(Ok(value)) => Stored::Sound(value),
        Some(Err(error)) => {
            Stored::Damaged(Error::failed(format!("{} is damaged: {error}", path.display())))
        }
    })
}

/// For readers: a damaged file is an error, and stays where it is.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match inspect_json(path)? {
        Stored::Absent => Ok(None),
        Stored::Sound(value) => Ok(Some(value)),
        Stored::Damaged(error) => Err(error),
    }
}

/// For whoever is about to write the file, under its lock: a damaged one is set aside, where
/// `status` names it, and reads as absent.
pub fn read_json_or_set_aside<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match inspect_json(path)? {
        Stored::Absent => Ok(None),
        Stored::Sound(value) => Ok(Some(value)),
        Stored::Damaged(error) => {
            let kept = set_aside(path)?;
            tracing::error!("{error}; kept as {}", kept.display());
            Ok(None)
        }
    }
}

/// Renames a damaged file so that nothing overwrites it, and returns its new name.
pub fn set_aside(path: &Path) -> Result<PathBuf> {
    let kept = with_suffix(path, &format!("{SET_ASIDE}{}", Time::now().millis()));
    fs::rename(path, &kept).map_err(|error| io_error("set aside the damaged", path, &error))?;
    Ok(kept)
}

/// Whether a file of this name was set aside, and is not just SQLite's side file of one that was.
pub fn is_set_aside(name: &str) -> bool {
    name.contains(SET_ASIDE) && !name.ends_with("-wal") && !name.ends_with("-shm")
}

pub fn from_newer_release(path: &Path) -> Error {
    Error::failed(format!("{} is from a newer the-loop; upgrade this one", path.display()))
}

/// `path` with `suffix` added to its whole name.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Removes a file if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = absent_is_none(fs::remove_file(path));
    removed.map(drop).map_err(|error| io_error("remove", path, &error))
}

/// The names in a folder, in no order; none if it doesn't exist.
pub fn list(dir: &Path) -> Result<Vec<String>> {
    let names = || -> io::Result<Vec<String>> {
        fs::read_dir(dir)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    };
    let listed = absent_is_none(names()).map_err(|error| io_error("list", dir, &error))?;
    Ok(listed.unwrap_or_default())
}

pub fn absent_is_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Names the file, the cause and, for the causes that an operator can mend, the fix.
pub fn io_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    let fix = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space on that disk"
        }
        io::ErrorKind::ReadOnlyFilesystem => "; remount it writable or move state.root",
        io::ErrorKind::PermissionDenied => "; check its owner and mode",
        _ => "",
    };
    Error::failed(format!("cannot {verb} {}: {error}{fix}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_write_is_private_and_leaves_no_temporary_file() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("a/b.json");
        write_json(&path, &[1]).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "[\n  1\n]\n");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(list(&dir.path().join("a")).unwrap(), ["b.json"]);
    }

    #[test]
    fn either_way_of_writing_gives_the_same_file() {
        let dir = tempfile::tempdir().unwrap();
        for way in [write_then_name, name_then_write] {
            let written = way(dir.path(), b"whole").unwrap();
            assert_eq!(fs::read(&written).unwrap(), b"whole");
            assert_eq!(fs::metadata(&written).unwrap().permissions().mode() & 0o777, 0o600);
        }
    }

    #[test]
    fn only_a_writer_sets_a_damaged_file_aside() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("b.json");
        fs::write(&path, "{torn").unwrap();
        assert!(read_json::<u8>(&path).unwrap_err().message.contains("b.json is damaged"));
        assert_eq!(read_json_or_set_aside::<u8>(&path).unwrap(), None);
        let [kept] = &list(dir.path()).unwrap()[..] else { panic!("one file is left") };
        assert!(kept.contains(SET_ASIDE));
        assert_eq!(fs::read_to_string(dir.path().join(kept)).unwrap(), "{torn");
    }
}
