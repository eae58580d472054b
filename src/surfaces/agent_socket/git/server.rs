//! The outer end of a connection for git.

use std::io::{self, Write};
use std::net::TcpStream;

use super::service::{NOT_GRANTED, Service};
use super::{fetch, push};
use crate::core::engine::Engine;
use crate::core::remote::Grant;
use crate::model::{Context, Error, ErrorKind, Repo, Result, Target};
use crate::sys::git::{LfsObject, packets};
use crate::sys::sandbox::socket::{self, Answer};

pub fn serve(
    connection: &TcpStream,
    engine: Result<&Engine>,
    owner: &Target,
    repository: &str,
) -> Result<()> {
    let engine = match engine {
        Ok(engine) => engine,
        Err(error) => return answer(connection, 1, &error.message),
    };
    let config = engine.config();
    let repo = Repo::parse(repository, config.hosts());
    let repo = repo.map_err(|error| Error::refused(error.message));
    let grant = match repo.and_then(|repo| Grant::new(engine, &config, owner, &repo)) {
        Ok(grant) => grant,
        Err(error) => {
            let code = if error.kind == ErrorKind::Refused { NOT_GRANTED } else { 1 };
            return answer(connection, code, &error.message);
        }
    };
    answer(connection, 0, "")?;
    let service = socket::read(connection)?;
    // Before its pack, a push runs the repository's hook, which may run all the tests.
    connection.set_read_timeout(None).context(|| "wait on the agent's socket")?;
    let served = match &service {
        Service::Fetch => fetch::serve(connection, &grant),
        Service::Push => push::serve(connection, &grant),
        Service::Download(object) => download(connection, &grant, object),
        Service::Upload(object) => upload(connection, &grant, object),
    };
    let Err(error) = served.map_err(|error| grant.report(None, error)) else { return Ok(()) };
    match service {
        Service::Fetch | Service::Push => (&mut &*connection)
            .write_all(&packets::packet(format!("ERR {error}")))
            .context(|| "write to the agent's socket"),
        Service::Download(_) | Service::Upload(_) => answer(connection, 1, &error.message),
    }
}

fn download(mut connection: &TcpStream, grant: &Grant, object: &LfsObject) -> Result<()> {
    let mut file = grant.download(object)?;
    answer(connection, 0, "")?;
    io::copy(&mut file, &mut connection).map(drop).context(|| "send the LFS object")
}

fn upload(connection: &TcpStream, grant: &Grant, object: &LfsObject) -> Result<()> {
    grant.require_write().and_then(|()| object.check())?;
    answer(connection, 0, "")?;
    grant.upload(object, connection)?;
    answer(connection, 0, "")
}

fn answer(connection: &TcpStream, code: u8, why: &str) -> Result<()> {
    socket::write(connection, &Answer { code, stdout: String::new(), stderr: why.to_owned() })
}
