//! Tells a process that stays whether any record may have changed, without a look at each.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use super::folder::is_record_name;

#[derive(Default)]
pub struct Changes(Option<OwnedFd>);

impl Changes {
    /// Whether anything in these folders has changed since the last call. Where they can't be
    /// watched, as before they exist, it always may have.
    pub fn take(&mut self, folders: &[impl AsRef<Path>]) -> bool {
        let is_quiet = self.0.as_ref().is_some_and(are_about_other_files);
        if !is_quiet {
            // Anew, since a folder itself may have been replaced.
            self.0 = watch(folders).ok();
        }
        !is_quiet
    }
}

/// The database is in one of the folders. An event without a name is about a folder, or lost ones.
fn are_about_other_files(events: &OwnedFd) -> bool {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut reader = inotify::Reader::new(events, &mut buffer);
    loop {
        match reader.next() {
            Ok(it) if it.file_name().is_some_and(|it| !is_record_name(&it.to_string_lossy())) => {}
            other => return other.err() == Some(Errno::AGAIN),
        }
    }
}

fn watch(folders: &[impl AsRef<Path>]) -> rustix::io::Result<OwnedFd> {
    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    let of_files = WatchFlags::CREATE | WatchFlags::MODIFY | WatchFlags::ATTRIB;
    let of_names = WatchFlags::MOVE | WatchFlags::DELETE | WatchFlags::MOVE_SELF;
    for folder in folders {
        inotify::add_watch(&events, folder.as_ref(), of_files | of_names)?;
    }
    Ok(events)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_kind_of_change_shows_once_and_a_read_or_another_file_does_not() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, mut changes) = (scratch.path().join("records"), Changes::default());
        let file = folder.join("github-octo-app-1.json");
        assert!(changes.take(&[&folder]) && changes.take(&[&folder]), "it does not exist yet");
        let steps: [&dyn Fn(); 6] = [
            &|| fs::create_dir(&folder).unwrap(),
            &|| fs::write(&file, "new").unwrap(),
            &|| fs::write(&file, "edited in place").unwrap(),
            &|| fs::remove_file(&file).unwrap(),
            &|| {
                fs::rename(&folder, scratch.path().join("old")).unwrap();
                fs::create_dir(&folder).unwrap();
            },
            &|| fs::write(&file, "in the new folder").unwrap(),
        ];
        for (number, step) in steps.iter().enumerate() {
            step();
            assert!(changes.take(&[&folder]), "step {number}");
            fs::read(&file).ok();
            fs::write(folder.join("inbox.db"), "no record").unwrap();
            assert!(!changes.take(&[&folder]), "after step {number}");
        }
    }
}
