//! The Debian package, made from the built programs and installed by the real dpkg.

mod apparmor;
mod job;
mod manuals;
mod papers;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use job::{Installed, POLLER};

use crate::support::services::{install_in_home, property, systemctl};
use crate::support::*;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

fn build_deb(out: &Path, revision: &str) -> Command {
    let mut build = Command::new(format!("{CHECKOUT}/.ci/build-deb"));
    build.env_remove("DEBFULLNAME").env_remove("DEBEMAIL").env("COMPRESSION", "none");
    build.arg(binary("")).arg(out).arg(revision);
    build
}

/// Without the crates' licences, since the sandbox has no cargo.
fn build_package(out: &Path, revision: &str) -> PathBuf {
    run(build_deb(out, revision).env("THIRD_PARTY", "/dev/null")).ok().stdout.trim().into()
}

/// Like `in_sandbox`, on a private `/usr` that has the package installed.
fn with_package(body: impl FnOnce()) {
    if Path::new("/usr/share/with-package").exists() {
        return in_sandbox(body);
    }
    let out = tempfile::tempdir().unwrap();
    let mut again = Command::new(tool("with-package"));
    again
        .arg(run(&mut build_deb(out.path(), "1")).ok().stdout.trim())
        .arg(env::current_exe().unwrap());
    let output = again.args(["--exact", thread::current().name().unwrap()]).output().unwrap();
    let report =
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).replace('\n', "\n| ");
    assert!(output.status.success() && report.contains("ok. 1 passed"), "{report}");
}

#[test]
fn the_package_holds_everything_and_its_own_units_do_the_main_job() {
    with_package(|| {
        let mut w = World::new();
        let files = run(w.command("dpkg").args(["--listfiles", "the-loop"])).ok();
        for file in [
            "/usr/bin/the-loop-slack-listener",
            "/usr/bin/the-loop-cluster",
            "/usr/lib/systemd/user/the-loop-cluster.service",
            "/usr/lib/systemd/user/the-loop.target",
            "/usr/share/doc/the-loop/examples/poller.crontab",
            "/usr/share/doc/the-loop/docs/guides/getting-started.md",
            "/usr/share/lintian/overrides/the-loop",
            "/usr/share/man/man1/the-loop-poller.1.gz",
            "/usr/share/zsh/vendor-completions/_the-loop",
            "/usr/share/fish/vendor_completions.d/the-loop.fish",
        ] {
            assert!(files.stdout.lines().any(|line| line == file), "no {file} in {files}");
        }
        assert_eq!(run(w.command("dpkg").args(["--verify", "the-loop"])).ok().stdout, "");
        papers::check(&w);
        manuals::check_pages(&w);
        manuals::check_completions(&w);

        install_in_home(&mut w);
        for name in ["the-loop", "the-loop-poller"] {
            fs::remove_file(w.home.join(".local/bin").join(name)).unwrap();
        }
        systemctl(&w, &["enable", "--now", "the-loop.target"]).ok();
        wait_for("the poller", || property(&w, POLLER, "ActiveState") == "active");
        Installed::new(w, Path::new("/usr/bin")).do_the_main_job();
    });
}

#[track_caller]
fn unzipped(w: &World, path: &str) -> Output {
    run(w.command("zcat").arg(path)).ok()
}

/// One that works under `root`, as any user.
fn dpkg(w: &World, root: &Path) -> Command {
    fs::create_dir_all(root.join("var/lib/dpkg")).unwrap();
    let mut dpkg = w.command("dpkg");
    dpkg.arg("--root").arg(root).args(["--log=/dev/null", "--force-script-chrootless"]);
    // That root's database knows of no other package.
    dpkg.args(["--force-not-root", "--force-bad-path", "--force-depends", "--force-unsafe-io"]);
    dpkg
}

fn dpkg_install(w: &World, root: &Path, revision: &str) -> Output {
    let package = build_package(&w.dir, revision);
    let output = run(dpkg(w, root).arg("--install").arg(&package)).ok();
    fs::remove_file(package).unwrap();
    output
}

#[test]
fn an_upgrade_while_agents_work_loses_no_comment_and_ends_no_agent() {
    in_sandbox(|| {
        let w = World::with(
            "webhooks: {ghWebhook: {enabled: true}}\nrouting: {breaker: {maxDeliveries: 1000}}",
        );
        let root = w.dir.join("machine");
        dpkg_install(&w, &root, "1");
        let installed = Installed::new(w, &root.join("usr/bin"));
        let w = &installed.w;
        installed.cli(&["init"]).ok();
        w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
        let (busy, talking) = (installed.do_the_main_job(), installed.do_the_main_job());
        w.github.comment(&busy, "alice", "a long job [agent:hold upgrade]");
        w.agent.wait_for_prompt("a long job");
        let agents: Vec<_> = w.agent.starts().iter().map(|start| start.pid).collect();

        let mut written = Vec::new();
        thread::scope(|scope| {
            let upgrade = scope.spawn(|| {
                dpkg_install(w, &root, "2").says("-2) over (");
                let status = installed.cli(&["status", "--strict"]).exits(1);
                status.says("a binary that has since been replaced").says("the-loop restart");
                installed.cli(&["restart"]).ok();
            });
            // Each comment waits for the one before, so some fall in every step of the upgrade.
            while !upgrade.is_finished() {
                let words = format!("note-{}.", written.len());
                w.github.comment(&busy, "alice", &format!("busy-{words}"));
                w.github.comment(&talking, "alice", &format!("talking-{words}"));
                w.agent.wait_for_prompt(&format!("talking-{words}"));
                written.push(words);
            }
        });
        w.agent.release("upgrade");

        for (item, name) in [(&busy, "busy"), (&talking, "talking")] {
            w.github.comment(item, "alice", &format!("{name}-last"));
            w.agent.wait_for_prompt(&format!("{name}-last"));
            let prompts = w.agent.prompts_for(&item.to_string());
            let heard = prompts.iter().flat_map(|prompt| prompt.text.split_whitespace());
            let heard = heard.filter_map(|word| word.strip_prefix(&format!("{name}-")));
            assert_eq!(heard.filter(|word| *word != "last").collect::<Vec<_>>(), written);
            assert!(agents.contains(&prompts.last().unwrap().pid));
        }
        assert_eq!(w.agent.starts().len(), 2);
        assert!(w.github.deliveries().iter().all(|it| it.state != "failed"));
        let status = installed.cli(&["status", "--format", "json"]).ok();
        assert!(!status.stdout.contains("old-binary"), "{status}");
        assert_eq!(installed.poller_program(), Some(root.join("usr/bin/the-loop-poller")));
    });
}
