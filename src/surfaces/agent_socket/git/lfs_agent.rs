//! git-lfs's standalone transfer agent, which runs inside and moves objects over the socket.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::service::{self, Service};
use crate::model::{Context, Error, Result};
use crate::sys::git::LfsObject;
use crate::sys::process;
use crate::sys::sandbox::{GIT_SCHEME, socket};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Order {
    Init {
        remote: String,
    },
    Download(LfsObject),
    Upload {
        #[serde(flatten)]
        object: LfsObject,
        path: PathBuf,
    },
    Terminate,
}

pub fn lfs_agent() -> Result<()> {
    let (mut url, mut folder) = Default::default();
    for line in io::stdin().lines() {
        let line = line.context(|| "read from git-lfs")?;
        let answer = match serde_json::from_str(&line).context(|| "read from git-lfs")? {
            Order::Init { remote } => {
                url = git(&["ls-remote", "--get-url", "--", &remote])?.replace(GIT_SCHEME, "");
                // git-lfs renames a download into its store, so both must be on one file system.
                folder = Path::new(&git(&["rev-parse", "--git-common-dir"])?).join("lfs/tmp");
                json!({})
            }
            Order::Download(object) => {
                completion(&object, download(&url, &object, &folder).map(Some))
            }
            Order::Upload { object, path } => {
                completion(&object, upload(&url, &object, &path).map(|()| None))
            }
            Order::Terminate => break,
        };
        writeln!(io::stdout(), "{answer}").context(|| "answer git-lfs")?;
    }
    Ok(())
}

fn completion(object: &LfsObject, outcome: Result<Option<PathBuf>>) -> serde_json::Value {
    let mut answer = json!({"event": "complete", "oid": object.oid});
    match outcome {
        Ok(path) => answer["path"] = json!(path),
        Err(error) => answer["error"] = json!({"code": 1, "message": error.message}),
    }
    answer
}

fn download(url: &str, object: &LfsObject, folder: &Path) -> Result<PathBuf> {
    let stream = service::connect(url)?;
    socket::write(&stream, &Service::Download(object.clone()))?;
    let (mut reader, mut line) = (BufReader::new(&stream), String::new());
    reader.read_line(&mut line).context(|| "read from the-loop")?;
    service::succeeded(serde_json::from_str(&line).context(|| "read from the-loop")?)?;
    let mut store = || -> io::Result<PathBuf> {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(folder)?)?;
        io::copy(&mut reader, &mut file)?;
        Ok(file.keep()?.1)
    };
    store().context(|| format!("store an LFS object in {}", folder.display()))
}

fn upload(url: &str, object: &LfsObject, path: &Path) -> Result<()> {
    let file = File::open(path).context(|| format!("read {}", path.display()))?;
    let mut stream = service::connect(url)?;
    socket::write(&stream, &Service::Upload(object.clone()))?;
    service::succeeded(socket::read(&stream)?)?;
    let sent =
        io::copy(&mut file.take(object.size), &mut stream).context(|| "send the LFS object")?;
    if sent < object.size {
        return Err(Error::failed(format!("{} is cut short; run `git lfs fsck`", path.display())));
    }
    service::succeeded(socket::read(&stream)?)
}

fn git(args: &[&str]) -> Result<String> {
    let output = process::run(process::command("git").args(args), b"", Duration::from_secs(60))?;
    Ok(output.success("git")?.trim_end().to_owned())
}
