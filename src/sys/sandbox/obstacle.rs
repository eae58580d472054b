//! From bubblewrap's failure to its cause and its fix.

use std::fmt;
use std::path::Path;

use serde::Serialize;

/// The first with `--perms`.
const OLDEST_BUBBLEWRAP: (u32, u32) = (0, 5);
const INSTALL: &str = "sudo apt install bubblewrap";
const PROFILE: &str = "/etc/apparmor.d/the-loop";

/// Why no sandbox can start.
#[derive(Debug, PartialEq, Serialize)]
pub struct Obstacle {
    pub cause: String,
    /// A shell command.
    pub fix: String,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; run: {}", self.cause, self.fix)
    }
}

/// What decides whether this user may make a sandbox.
#[derive(Debug, Default)]
pub struct Machine {
    /// The sysctl that is 0, and a value that would do.
    pub namespaces_off: Option<(&'static str, u32)>,
    pub apparmor_restricts: bool,
    pub is_container: bool,
}

impl Machine {
    pub fn read() -> Self {
        let is = |sysctl: &str, value| {
            let path = Path::new("/proc/sys").join(sysctl.replace('.', "/"));
            std::fs::read_to_string(path).is_ok_and(|found| found.trim() == value)
        };
        let switches =
            [("user.max_user_namespaces", 15000), ("kernel.unprivileged_userns_clone", 1)];
        let marks = ["/.dockerenv", "/run/.containerenv", "/run/systemd/container"];
        Self {
            namespaces_off: switches.into_iter().find(|(sysctl, _)| is(sysctl, "0")),
            apparmor_restricts: is("kernel.apparmor_restrict_unprivileged_userns", "1"),
            is_container: marks.iter().any(|mark| Path::new(mark).exists())
                || std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
        }
    }
}

impl Obstacle {
    pub fn not_installed() -> Self {
        Self { cause: "bubblewrap is not on the PATH".into(), fix: INSTALL.into() }
    }

    /// `version` is what `bwrap --version` printed, and `said` the words with which it failed.
    pub(super) fn of(version: &str, said: &str, machine: &Machine) -> Self {
        let mut numbers = version.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse);
        let is_old = numbers.next().zip(numbers.next()).is_some_and(|it| it < OLDEST_BUBBLEWRAP);
        let is_refusal = ["namespace", "uid map", "not permitted", "Permission denied"]
            .iter()
            .any(|words| said.contains(words));
        let try_by_hand = "bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc true";
        let (cause, fix) = match machine {
            _ if is_old => {
                let (major, minor) = OLDEST_BUBBLEWRAP;
                (format!("{} is older than {major}.{minor}", version.trim()), INSTALL.into())
            }
            _ if !is_refusal => (format!("bubblewrap failed: {said}"), try_by_hand.into()),
            Machine { namespaces_off: Some((sysctl, value)), .. } => (
                format!("user namespaces are turned off, as {sysctl} is 0"),
                format!(
                    "echo {sysctl}={value} | sudo tee /etc/sysctl.d/99-the-loop.conf && \
                     sudo sysctl --system"
                ),
            ),
            // A profile can't be loaded from in there, whatever the host's AppArmor does.
            Machine { is_container: true, .. } => (
                format!(
                    "this container may not make namespaces ({said}). Docker allows them with \
                     --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined"
                ),
                try_by_hand.into(),
            ),
            Machine { apparmor_restricts: true, .. } => (
                "AppArmor allows user namespaces only to programs with a profile".into(),
                format!(
                    "{} sandbox apparmor | sudo tee {PROFILE} && \
                     sudo apparmor_parser --replace {PROFILE}",
                    own_path()
                ),
            ),
            _ => (format!("the system refuses namespaces: {said}"), try_by_hand.into()),
        };
        Self { cause, fix }
    }
}

/// A program that was only just installed may not be on the PATH, and `tee` would not mind.
fn own_path() -> String {
    let path = crate::sys::process::the_loop().ok();
    let quoted = path.as_deref().and_then(Path::to_str).and_then(|it| shlex::try_quote(it).ok());
    quoted.map_or("the-loop".into(), String::from)
}

/// Lets the program at this path, and what it starts, make user namespaces. It restricts nothing.
/// `None` for a path that a profile would read as a pattern.
pub fn apparmor_profile(program: &Path) -> Option<String> {
    let is_plain = |c: char| !c.is_control() && !"\"\\*?[]{}^".contains(c);
    let path = program.to_str().filter(|it| it.starts_with('/') && it.chars().all(is_plain))?;
    Some(format!(
        "\
# Lets the-loop start bubblewrap, with which it confines agents.
abi <abi/4.0>,
include <tunables/global>

profile the-loop \"{path}\" flags=(unconfined) {{
  userns,
}}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_gets_its_own_cause() {
        let (new, refused) = ("bubblewrap 0.10.0", "bwrap: setting up uid map: Permission denied");
        let ubuntu = || Machine { apparmor_restricts: true, ..Machine::default() };
        let off = Machine { namespaces_off: Some(("a.b", 1)), ..ubuntu() };
        let loopback = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted";
        for (version, said, machine, expected) in [
            ("bubblewrap 0.4.1", "bwrap: Unknown option --perms", ubuntu(), "0.4.1 is older"),
            (new, refused, ubuntu(), "sandbox apparmor | sudo tee"),
            (new, loopback, ubuntu(), "sandbox apparmor | sudo tee"),
            (new, refused, off, "echo a.b=1"),
            (new, refused, Machine { is_container: true, ..ubuntu() }, "this container"),
            (new, refused, Machine::default(), "refuses namespaces: bwrap: setting up"),
            (new, "bwrap: out of memory", ubuntu(), "failed: bwrap: out of memory"),
        ] {
            let found = Obstacle::of(version, said, &machine).to_string();
            assert!(found.contains(expected), "{found}");
        }
    }
}
