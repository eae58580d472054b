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
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => utf8(bytes),
    };
    let text = text.map_err(|line| NotText {
        line,
        message: "the file is not UTF-8 text".into(),
        fix: "save it as UTF-8",
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf8(bytes: &[u8]) -> Result<String, Option<usize>> {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    // UTF-16 without a BOM is valid UTF-8, full of NULs.
    let good = valid.split('\0').next().unwrap_or_default();
    if good.len() == bytes.len() {
        Ok(good.to_string())
    } else {
        Err(Some(good.matches('\n').count() + 1))
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Option<usize>> {
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return Err(None);
    };
    let text: Result<String, _> =
        char::decode_utf16(pairs.iter().map(|pair| unit(*pair))).collect();
    text.ok().filter(|text| !text.contains('\0')).ok_or(None)
}
