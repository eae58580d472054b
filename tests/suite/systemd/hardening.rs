//! The daemons' limits. Every other test of the units shows that the work gets done under them.

use std::collections::BTreeSet;
use std::fs;

use crate::support::*;

/// Prints what it was refused. A user may do each of these where no limit is set.
const ATTEMPTS: &str = r#"
import ctypes, mmap, os
libc = ctypes.CDLL(None, use_errno=True)
def checked(result):
    if result == -1:
        raise OSError(ctypes.get_errno())
open("/tmp/own", "w").close()
for name, attempt in {
    "personality": lambda: checked(libc.personality(0x40000)),
    "write-execute": lambda: mmap.mmap(-1, 1, prot=mmap.PROT_WRITE | mmap.PROT_EXEC),
    "setuid": lambda: os.chmod("/tmp/own", 0o4700),
    "privileged": lambda: os.chown("/tmp/own", -1, -1),
    "resources": lambda: os.nice(1),
    "namespace": lambda: checked(libc.unshare(0x10000000)),
}.items():
    try:
        attempt()
    except OSError:
        print(name, end=" ")
"#;

#[test]
fn the_limits_bite_and_need_no_user_namespace() {
    in_sandbox(|| {
        let w = World::new();
        let limits_of = |stem: &str| {
            let path = format!("{}/units/the-loop-{stem}.service", env!("CARGO_MANIFEST_DIR"));
            fs::read_to_string(path).unwrap().split_once("THE_LOOP_UNIT=%n\n").unwrap().1.to_owned()
        };
        let daemons = ["api", "cluster", "gh-webhook", "poller", "slack-listener"];
        assert_eq!(BTreeSet::from(daemons.map(limits_of)).len(), 1);
        let under = |limits: &str, command: &[&str]| {
            let mut unit = w.command("systemd-run");
            unit.args(["--user", "--quiet", "--wait", "--pipe"]);
            run(unit.args(limits.lines().map(|it| format!("-p{it}"))).args(command)).ok().stdout
        };
        let (limits, attempts) = (limits_of("poller"), ["/usr/bin/python3", "-Sc", ATTEMPTS]);
        assert_eq!(under("", &attempts), "");
        assert_eq!(
            under(&limits, &attempts),
            "personality write-execute setuid privileged resources namespace "
        );
        let namespaces = ["readlink", "/proc/self/ns/user", "/proc/self/ns/mnt"];
        assert_eq!(under(&limits, &namespaces), under("", &namespaces));
    });
}
