//! The package's maintainer scripts. No test loads a profile into the kernel.

use std::fs;

use super::{build_package, dpkg};
use crate::support::*;

#[test]
fn the_profile_is_loaded_only_if_the_parser_takes_it_and_goes_with_the_package() {
    let w = World::new();
    let (package, root) = (build_package(&w.dir, "1"), w.dir.join("machine"));
    let (profile, calls) = (root.join("etc/apparmor.d/the-loop"), w.dir.join("calls"));
    // The scripts need none of the programs, which are large.
    let install =
        || run(dpkg(&w, &root).args(["--path-exclude=/usr/bin/*", "--install"]).arg(&package)).ok();
    let remove = || run(dpkg(&w, &root).args(["--remove", "the-loop"])).ok();
    let parser = |check: &str, load: &str| {
        fs::write(&calls, "").unwrap();
        let note = format!("echo $1 >>{}", calls.display());
        let script = format!("case $1 in --skip-kernel-load) {check} ;; *) {note}; {load} ;; esac");
        w.install("apparmor_parser", &format!("#!/bin/sh\n{script}\n"));
    };
    let state = || (profile.exists(), fs::read_to_string(&calls).unwrap());
    run(w.command("dpkg-deb").arg("--field").arg(&package).arg("Depends")).says("bubblewrap");
    for folder in ["etc/apparmor.d", "sys/kernel/security/apparmor"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }

    // This system's own parser: 4.0 brought the rule that the profile needs.
    let (real, base) = (apparmor_file("sbin/apparmor_parser"), apparmor_file("etc/apparmor.d"));
    let takes_it = base.join("abi/4.0").exists();
    let check = format!("{} --base {} \"$@\"", real.display(), base.display());
    run(w.command(&real).arg("--version")).ok();
    parser(&check, "true");
    install();
    assert_eq!(state(), (takes_it, if takes_it { "--replace\n" } else { "" }.into()));

    parser("true", "false");
    install().says("was not loaded");
    assert!(fs::read_to_string(&profile).unwrap().contains("the-loop \"/usr/bin/the-loop\""));
    parser("true", "true");
    install();
    assert_eq!(state(), (true, "--replace\n".into()), "an upgrade unloads nothing");
    remove();
    assert_eq!(state(), (false, "--replace\n--remove\n".into()));

    parser("false", "true");
    install();
    assert_eq!(state(), (false, String::new()));
    let own = w.cli(&["sandbox", "apparmor"]).ok().says(binary("the-loop").to_str().unwrap());
    fs::write(&profile, own.stdout).unwrap();
    parser("true", "true");
    install().says("is for another copy");
    remove();
    assert_eq!(state(), (true, String::new()), "the profile of another copy stays");
    w.cli(&["sandbox", "apparmor", "/opt/*/the-loop"]).exits(2).says("a full path without");
}
