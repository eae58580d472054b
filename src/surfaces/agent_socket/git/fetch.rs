//! A fetch, in version 2 of git's protocol. Each command is read here first, so that the mirror can
//! get what it asks for.

use std::io::Write;
use std::net::TcpStream;
use std::os::fd::OwnedFd;

use crate::core::remote::Grant;
use crate::model::{Context, Error, Result};
use crate::sys::git::packets::{FLUSH, Message, is_object_name, packet};

const OFFERED: [&str; 4] =
    ["version 2\n", "ls-refs\n", "fetch=shallow filter\n", "object-format=sha1\n"];
const LONGEST_COMMAND: usize = 16 << 20;

pub fn serve(mut connection: &TcpStream, grant: &Grant) -> Result<()> {
    let offer = [OFFERED.map(packet).concat(), FLUSH.to_vec()].concat();
    connection.write_all(&offer).context(|| "answer git")?;
    loop {
        let message = Message::read(connection, LONGEST_COMMAND).context(|| "read from git")?;
        let after =
            |key: &'static str| message.lines.iter().filter_map(move |it| it.strip_prefix(key));
        let mirror = match after("command=").next() {
            None => return Ok(()),
            Some("ls-refs") => grant.refreshed(&Vec::from_iter(after("ref-prefix ")))?,
            Some("fetch") => {
                grant.holding(&Vec::from_iter(after("want ").filter(|it| is_object_name(it))))?
            }
            Some(_) => return Err(Error::refused("only `ls-refs` and `fetch` are offered")),
        };
        let output = connection.try_clone().context(|| "answer git")?;
        mirror.upload_pack(&message.bytes, OwnedFd::from(output).into())?;
    }
}
