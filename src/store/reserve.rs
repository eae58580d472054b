//! A little disk space that is set aside, so that a stop can be recorded when the disk is full.

use std::path::PathBuf;

use super::file;
use crate::config::Layout;
use crate::model::Result;

const SIZE: usize = 512 << 10;

/// Makes the reserve if it is missing and there is ample room.
pub fn keep(layout: &Layout) -> Result<()> {
    let has_room =
        || fs2::available_space(layout.local_dir()).is_ok_and(|free| free > 4 * SIZE as u64);
    if path(layout).exists() || !has_room() {
        return Ok(());
    }
    // Not zeros, which some file systems store in no space at all.
    let noise = std::iter::repeat_with(|| uuid::Uuid::new_v4().into_bytes()).flatten();
    file::write(&path(layout), &Vec::from_iter(noise.take(SIZE)))
}

pub fn release(layout: &Layout) -> Result<()> {
    file::remove(&path(layout))
}

fn path(layout: &Layout) -> PathBuf {
    layout.local_dir().join("reserve")
}
