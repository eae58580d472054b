//! What both ends of a connection for git agree on.

use std::net::TcpStream;

use serde::{Deserialize, Serialize};

use crate::model::{Error, Result};
use crate::sys::git::LfsObject;
use crate::sys::sandbox::socket::{self, Answer, Request};

/// The code of the answer for a repository that must be reached the ordinary way.
pub const NOT_GRANTED: u8 = 3;

#[derive(Serialize, Deserialize)]
#[serde(tag = "service", rename_all = "kebab-case")]
pub enum Service {
    /// git's own protocol follows for these two, and the server speaks first.
    Fetch,
    Push,
    /// An answer follows, and then the object.
    Download(LfsObject),
    /// An answer follows, then the object, and another answer.
    Upload(LfsObject),
}

/// From inside. Fails as `Refused` for a repository that is not granted.
pub fn connect(url: &str) -> Result<TcpStream> {
    let stream = socket::open(&Request::Git { repository: url.to_owned() })?;
    succeeded(socket::read(&stream)?).map(|()| stream)
}

pub fn succeeded(answer: Answer) -> Result<()> {
    match answer.code {
        0 => Ok(()),
        NOT_GRANTED => Err(Error::refused(answer.stderr)),
        _ => Err(Error::failed(answer.stderr.trim_end())),
    }
}
