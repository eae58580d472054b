//! A push, as `git receive-pack` would talk. That program would store what it is sent.

use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::OwnedFd;

use crate::core::remote::{Grant, Pushed, Update};
use crate::model::{Context, Error, Result, text};
use crate::sys::git::packets::{FLUSH, Message, is_object_name, packet};

/// Deletions are offered so that they are refused with our reason.
const OFFERED: &str =
    "report-status delete-refs side-band-64k quiet atomic ofs-delta object-format=sha1";
const LONGEST_COMMANDS: usize = 1 << 20;
const MOST_REFS: usize = 50;
const REPORT_BAND: u8 = 1;
const MESSAGE_BAND: u8 = 2;

pub fn serve(mut connection: &TcpStream, grant: &Grant) -> Result<()> {
    grant.require_write()?;
    let mirror = grant.refreshed(&[])?;
    let (mut offer, mut offered) = (Vec::new(), Some(format!("\0{OFFERED}")));
    for (name, object) in mirror.refs("refs/heads")?.into_iter().chain(mirror.refs("refs/tags")?) {
        offer.extend(packet(format!("{object} {name}{}\n", offered.take().unwrap_or_default())));
    }
    connection.write_all(&[&offer, FLUSH].concat()).context(|| "answer git")?;

    let message = Message::read(connection, LONGEST_COMMANDS).context(|| "read from git")?;
    let commands = message.lines.iter().filter(|line| !line.starts_with("shallow "));
    let updates = commands.map(|line| update(line)).collect::<Result<Vec<_>>>()?;
    if updates.is_empty() {
        return Ok(());
    }
    let pushed = if updates.len() > MOST_REFS {
        let why = format!("it has {} refs; push one branch at a time", updates.len());
        let why = grant.report(None, Error::refused(why)).message;
        Pushed { said: String::new(), refusals: vec![Some(why); updates.len()] }
    } else {
        let pack = connection.try_clone().context(|| "read from git")?;
        grant.push(&updates, OwnedFd::from(pack).into())
    };
    connection.write_all(&report(&updates, &pushed)).context(|| "answer git")?;
    // git reads the report only after it has sent all. By then it may hang up in any way it likes.
    connection
        .shutdown(Shutdown::Write)
        .and_then(|()| io::copy(&mut connection, &mut io::sink()))
        .ok();
    Ok(())
}

fn update(line: &str) -> Result<Update> {
    let object = |name: &str| name.bytes().any(|digit| digit != b'0').then(|| name.to_owned());
    match Vec::from_iter(line.split('\0').next().unwrap_or_default().splitn(3, ' '))[..] {
        [old, new, reference] if is_object_name(old) && is_object_name(new) => {
            Ok(Update { reference: reference.to_owned(), old: object(old), new: object(new) })
        }
        _ => Err(Error::refused("this is no command of a push; use `git push`")),
    }
}

fn report(updates: &[Update], pushed: &Pushed) -> Vec<u8> {
    let mut status = packet("unpack ok\n");
    for (Update { reference, .. }, refusal) in updates.iter().zip(&pushed.refusals) {
        status.extend(packet(match refusal {
            Some(why) => format!("ng {reference} {}\n", text::one_line(why, 1000)),
            None => format!("ok {reference}\n"),
        }));
    }
    status.extend(FLUSH);
    let in_band = |band: u8, bytes: &[u8]| {
        Vec::from_iter(bytes.chunks(8192).flat_map(|chunk| packet([&[band], chunk].concat())))
    };
    [&in_band(MESSAGE_BAND, pushed.said.as_bytes()), &in_band(REPORT_BAND, &status), FLUSH].concat()
}
