//! A test target of its own, as it needs the compile that `make test-install` does first.

// Public, since this target uses only a part of each.
pub mod job;
#[expect(clippy::new_without_default)]
#[path = "../support/mod.rs"]
pub mod support;

use std::fs;

use job::Installed;
use support::{World, binary, in_sandbox};

#[test]
fn what_cargo_installed_from_git_does_the_main_job() {
    in_sandbox(|| {
        let w = World::new();
        let programs = w.home.join(".cargo/bin");
        fs::create_dir_all(&programs).unwrap();
        let installed = fs::read_dir(binary("installed/bin"));
        for program in installed.expect("nothing is installed. Run: make test-install") {
            let program = program.unwrap();
            fs::copy(program.path(), programs.join(program.file_name())).unwrap();
        }
        assert_eq!(fs::read_dir(&programs).unwrap().count(), 6);

        let installed = Installed::new(w, &programs);
        installed.cli(&["init"]).ok().says("systemd supervises these");
        installed.do_the_main_job();
    });
}
