//! How a hook tells every process that a turn is over: it touches one file, which they watch.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::model::{Result, Stop};
use crate::store::file::{io_error, nearest_existing};

/// It lies beside the agents' folders, whose names hold no dot.
const FILE: &str = ".turn-ended";

pub fn announce(agent_folder: &Path) -> Result<()> {
    let path = agent_folder.with_file_name(FILE);
    File::create(&path).map(drop).map_err(|error| io_error("write", &path, &error))
}

/// Creates nothing, and outlasts the removal of `agents_dir`. One call may stand for several
/// turns, or for one that ended before the watch began.
pub fn watch(agents_dir: &Path, stop: &Stop, on_turn_end: &dyn Fn()) -> Result<()> {
    let follow = || -> io::Result<()> {
        // `Stop` has no descriptor to poll, but a future.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        while !stop.is_requested() {
            let Some(events) = subscribe(agents_dir)? else { continue };
            if agents_dir.join(FILE).exists() {
                on_turn_end();
            }
            while runtime.block_on(has_events(&events, stop))? && are_only_writes(&events)? {
                on_turn_end();
            }
        }
        Ok(())
    };
    follow().map_err(|error| io_error("watch", agents_dir, &error))
}

/// Watches the folder or, until it exists, the one it will appear under. `None` if that changed
/// meanwhile.
fn subscribe(agents_dir: &Path) -> io::Result<Option<OwnedFd>> {
    let folder = nearest_existing(agents_dir);
    let wanted = match folder == agents_dir {
        true => WatchFlags::CLOSE_WRITE,
        false => WatchFlags::CREATE | WatchFlags::MOVED_TO,
    };
    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    let flags = wanted | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
    match inotify::add_watch(&events, folder, flags) {
        Ok(_) => Ok((nearest_existing(agents_dir) == folder).then_some(events)),
        Err(Errno::NOENT) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// `false` once a stop is requested.
async fn has_events(events: &OwnedFd, stop: &Stop) -> io::Result<bool> {
    // SAFETY: the borrow keeps the descriptor open for as long as it is registered.
    let events = unsafe { AsyncFd::register_with_interest(events.as_fd(), Interest::READABLE) }?;
    tokio::select! {
        biased;
        () = stop.requested() => Ok(false),
        ready = events.readable() => ready.map(|_| true),
    }
}

/// Takes the waiting events. Any but a write means that another folder may need watching.
fn are_only_writes(events: &OwnedFd) -> io::Result<bool> {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut reader = inotify::Reader::new(events, &mut buffer);
    loop {
        match reader.next() {
            Ok(event) if event.events().contains(ReadFlags::CLOSE_WRITE) => {}
            Ok(_) => return Ok(false),
            Err(Errno::AGAIN) => return Ok(true),
            Err(error) => return Err(error.into()),
        }
    }
}
