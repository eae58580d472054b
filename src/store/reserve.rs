//! A little disk space that is set aside, so that a stop can be recorded when the disk is full.

use std::path::PathBuf;

use ring::rand::{SecureRandom, SystemRandom};

use super::file;
use crate::config::Layout;
use crate::model::{Error, Result};

const SIZE: usize = 512 << 10;

/// Makes the reserve if it is missing and there is ample room.
pub fn keep(layout: &Layout) -> Result<()> {
    let has_room =
        || fs2::available_space(layout.local_dir()).is_ok_and(|free| free > 4 * SIZE as u64);
    if path(layout).exists() || !has_room() {
        return Ok(());
    }
    // Not zeros, which some file systems store in no space at all.
    let mut noise = vec![0; SIZE];
    let filled = SystemRandom::new().fill(&mut noise);
    filled.map_err(|_| Error::failed("the kernel gave no random bytes for the disk reserve"))?;
    file::write(&path(layout), &noise)
}

pub fn release(layout: &Layout) -> Result<()> {
    file::remove(&path(layout))
}

fn path(layout: &Layout) -> PathBuf {
    layout.local_dir().join("reserve")
}
