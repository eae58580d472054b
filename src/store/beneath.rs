//! Reading in a folder that an agent can write, where a link must not lead the reader elsewhere.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat, openat2};
use rustix::io::Errno;

/// A plain file or a folder below `top`. `None` if it is neither, or if a link or `..` is on the
/// way there. The kernel checks that, so no swap can come in between.
pub fn open(top: &Path, path: &Path) -> io::Result<Option<File>> {
    let Ok(below) = path.strip_prefix(top) else { return Ok(None) };
    // Opening a pipe would wait for its writer.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let only_below = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    let opened = openat(CWD, top, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
        .and_then(|top| openat2(top, Path::new(".").join(below), flags, Mode::empty(), only_below));
    let file = match opened {
        Ok(file) => File::from(file),
        Err(
            Errno::NOENT
            | Errno::NOTDIR
            | Errno::LOOP
            | Errno::XDEV
            | Errno::NXIO
            | Errno::ACCESS
            | Errno::INVAL
            | Errno::NAMETOOLONG,
        ) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let kind = file.metadata()?.file_type();
    Ok((kind.is_file() || kind.is_dir()).then_some(file))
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
}
