//! git's wire format: each packet opens with its length in four hex digits.

use std::io::{self, Read};

pub const FLUSH: &[u8] = b"0000";
const LONGEST_TEXT: usize = 65000;

/// What is too long for a packet is cut off.
pub fn packet(contents: impl AsRef<[u8]>) -> Vec<u8> {
    let contents = contents.as_ref();
    let contents = &contents[..contents.len().min(LONGEST_TEXT)];
    [format!("{:04x}", contents.len() + 4).as_bytes(), contents].concat()
}

/// The packets up to a flush.
pub struct Message {
    /// As they came, with the flush.
    pub bytes: Vec<u8>,
    pub lines: Vec<String>,
}

impl Message {
    /// Reads no byte beyond it. A peer that has hung up has sent one without lines.
    pub fn read(mut from: impl Read, limit: usize) -> io::Result<Self> {
        let mut message = Self { bytes: Vec::new(), lines: Vec::new() };
        let invalid = |why: &str| io::Error::new(io::ErrorKind::InvalidData, why);
        loop {
            let mut digits = [0; 4];
            match from.read_exact(&mut digits) {
                Err(error)
                    if error.kind() == io::ErrorKind::UnexpectedEof && message.bytes.is_empty() =>
                {
                    return Ok(message);
                }
                read => read?,
            }
            message.bytes.extend(digits);
            let length =
                str::from_utf8(&digits).ok().and_then(|it| usize::from_str_radix(it, 16).ok());
            match length {
                _ if message.bytes.len() > limit => return Err(invalid("the request is too long")),
                Some(0) => return Ok(message),
                // It parts a command from its arguments.
                Some(1) => {}
                Some(length @ 4..) => {
                    let mut line = vec![0; length - 4];
                    from.read_exact(&mut line)?;
                    message
                        .lines
                        .push(String::from_utf8_lossy(&line).trim_end_matches('\n').into());
                    message.bytes.extend(line);
                }
                _ => return Err(invalid("this is not git's protocol")),
            }
        }
    }
}

/// Whether this is an object's full name, and so neither an option nor an expression.
pub fn is_object_name(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_ends_at_its_flush_and_a_bad_one_is_refused() {
        let mut stream = &b"0006a\n00010005b0000PACK"[..];
        assert_eq!(Message::read(&mut stream, 99).unwrap().lines, ["a", "b"]);
        assert_eq!(stream, b"PACK");
        for bad in ["0003", "zzzz", "0009a", "0005a", "0005a0005a0005a0000"] {
            assert!(Message::read(bad.as_bytes(), 12).is_err(), "{bad}");
        }
    }
}
