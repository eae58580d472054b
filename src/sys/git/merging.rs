//! Trial merges in a mirror.

use std::path::Path;

use super::mirror::Mirror;
use super::repository::Access;
use crate::model::Result;

impl Mirror<'_> {
    /// The files that conflict when two of its commits are merged. What the merge writes goes to
    /// `scratch`, since the mirror holds only what the forge has sent. It needs git 2.38.
    pub fn conflicts(&self, one: &str, other: &str, scratch: &Path) -> Result<Vec<String>> {
        self.lend_to(scratch)?;
        let mut merge = self.command(Access::Local);
        merge.env("GIT_OBJECT_DIRECTORY", scratch);
        merge.args([
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            one,
            other,
        ]);
        let output = self.read(merge, b"")?;
        if output.status.code() != Some(1) {
            return output.success("git merge-tree").map(|_| Vec::new());
        }
        // The merged tree comes first.
        let files = output.stdout.split('\0').skip(1).filter(|file| !file.is_empty());
        Ok(files.map(str::to_owned).collect())
    }
}
