//! What an entry of `repositories` sets for itself.

use std::net::TcpListener;

use super::*;
use crate::confinement::{confined_world, inside};

#[test]
fn a_repository_has_its_own_setup_tests_hosts_and_instructions() {
    let w = confined_world();
    w.github.add_repo("octo/lib");
    w.remote("octo/lib");
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    w.configure(&format!(
        "repositories:
           - octo/app
           - name: octo/lib
             setup: echo own >set-up
             testCommand: make check
             allowHosts: ['localhost:{port}']
             instructions: Costs $task nothing.
routing: {{workspace: {{setup: echo shared >set-up}}}}"
    ));
    let connect =
        format!("python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'");
    for (repo, setup, has_own) in [("octo/app", "shared", false), ("octo/lib", "own", true)] {
        let item = w.github.labelled_issue(repo, "alice");
        tell(&w, &item, &format!("the-loop start with {setup} settings"));
        let first = w.agent.wait_for_prompt(&format!("with {setup} settings")).text;
        for words in
            ["are run with:\nmake check", "instructions for octo/lib:\nCosts $task nothing."]
        {
            assert_eq!(first.contains(words), has_own, "{first}");
        }
        inside(&w, &item, "cat set-up").ok().says(setup);
        assert_eq!(inside(&w, &item, &connect).code == 0, has_own);
    }
}
