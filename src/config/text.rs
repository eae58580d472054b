//! Reads a file that a person saved, whichever editor they used.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The most that a config, env or graph file may hold.
pub const MAX_BYTES: usize = 256 * 1024;

/// The bytes of `path`, or `None` if it does not exist. Stops reading just past [`MAX_BYTES`].
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        // Opening a pipe would hang, and a daemon could not read it again.
        Ok(metadata) if !metadata.is_file() => return Err(io::Error::other("not a regular file")),
        other => other?,
    };
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Why bytes are not text.
#[derive(Debug)]
pub struct NotText {
    pub line: Option<usize>,
    pub message: String,
    pub fix: &'static str,
}

/// UTF-8, or UTF-16 with a BOM, as text without a BOM and with `\n` line ends.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    if bytes.len() > MAX_BYTES {
        return Err(NotText {
            line: None,
            message: format!("the file is larger than {} KiB", MAX_BYTES / 1024),
            fix: "check that this is the right file, and move long texts into files of their own",
        });
    }
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let refuse = |at: usize, message| {
        let line = Some(text[..at].matches('\n').count() + 1);
        Err(NotText { line, message, fix: "save it as UTF-8" })
    };
    if is_damaged && let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        return refuse(at, format!("the file is not {} text", encoding.name()));
    }
    if let Some(at) = text.find('\0') {
        return refuse(at, "the file is not UTF-8 text: it holds a NUL byte".into());
    }
    Ok(text)
}
