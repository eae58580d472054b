//! `the-loop cluster join`, and what `doctor` and the services make of its config.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::support::nats::Nats;
use crate::support::services::{pid_of, property, row, unit_folder};
use crate::support::*;

fn join(w: &World, nats: &Nats, flags: &[&str]) -> Output {
    run(w
        .command("the-loop")
        .args(["cluster", "join", "--name", "a"])
        .args(nats.urls())
        .args(flags))
}

fn config(w: &World) -> String {
    fs::read_to_string(&w.config).unwrap()
}

/// The findings of one check, each as `grade: detail`.
fn doctor(w: &World, check: &str) -> String {
    let found = w.cli(&["doctor", "--format", "json"]).json();
    let found = found.as_array().unwrap().iter().filter(|it| it["check"] == check);
    found.map(|it| format!("{}: {}\n", it["grade"].as_str().unwrap(), it["detail"])).collect()
}

#[test]
fn two_join_at_once_and_a_second_join_changes_nothing() {
    let (nats, w, other) = (Nats::three(), World::new(), World::new());
    w.write_config(&format!("# mine\n{}", config(&w)));
    std::thread::scope(|scope| {
        scope.spawn(|| other.cli(&["cluster", "join", "--name=b", &nats.urls().join(",")]).ok());
        join(&w, &nats, &[]).ok().says("a has joined the-loop").says("next: the-loop start");
    });
    let stream = |name: &str| {
        nats.streams(nats.leader_of(name)).into_iter().find(|it| it["name"] == name).unwrap()
    };
    for name in ["the-loop", "KV_the-loop-items", "KV_the-loop-cursors", "OBJ_the-loop-files"] {
        assert_eq!(stream(name)["config"]["num_replicas"], 3, "{name}");
    }
    assert_eq!(stream("the-loop")["config"]["duplicate_window"], 30 * 86_400_000_000_000_u64);

    let before = config(&w);
    assert!(before.starts_with("# mine\n"), "{before}");
    join(&w, &nats, &[]).ok().says("a is a member of the-loop already");
    assert_eq!(config(&w), before);
    assert_eq!(stream("KV_the-loop-members")["state"]["last_seq"], 1, "one identity, written once");
    assert_eq!(doctor(&w, "streams"), "ok: \"the-loop has 3 replicas, all current\"\n");
}

#[test]
fn a_failed_join_names_its_cause_and_leaves_the_config() {
    const PASSWORD: &str = "correct-horse-battery";
    let nats = Nats::with(1, &format!("authorization {{ user: loop, password: {PASSWORD} }}"));
    let w = World::new();
    let (before, login) = (config(&w), ["--user", "loop", "--password-env", "NATS_PASS"]);
    let refused = |url: &str, cause: &str| {
        let output = w.cli(&["cluster", "join", "--name=a", url]).says(cause);
        assert!(output.code != 0 && !output.stderr.contains(PASSWORD), "{output}");
    };
    refused(&format!("127.0.0.1:{}", free_port()), "nothing listens at nats://127.0.0.1:");
    refused(&format!("nats://loop:{PASSWORD}@127.0.0.1"), "may hold no user, password or token");
    refused("http://127.0.0.1", "not the address of a NATS server");
    refused(&nats.urls()[0], "refused the credentials");
    join(&w, &nats, &["--cluster", "a.b"]).exits(2).says("`a.b` is not a valid name");
    join(&w, &nats, &login).says("no NATS password; set NATS_PASS in");
    w.set_env_file("NATS_PASS", "wrong");
    join(&w, &nats, &login).says("refused the credentials").says("the config was not changed");
    assert_eq!(config(&w), before);

    w.set_env_file("NATS_PASS", PASSWORD);
    join(&w, &nats, &login).ok().says("with 1 replica(s)").says("routing.workspace.root");
    assert!(config(&w).contains("passwordEnv: NATS_PASS") && !config(&w).contains(PASSWORD));
    w.configure("env: {sessionPassthrough: [NATS_PASS]}\ncluster: {name: other}");
    w.cli(&["config", "check"]).says("NATS_PASS is a credential, so no agent gets it");
    assert!(doctor(&w, "streams").starts_with("problem: \"NATS has no stream other;"));
}

#[test]
fn tls_needs_the_servers_authority_and_the_members_certificate() {
    let w = World::new();
    let file = |name: &str| w.dir.join(name).to_str().unwrap().to_owned();
    let certify = |name: &str, more: &str| {
        let words = format!(
            "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {more}"
        );
        run(w.command("openssl").current_dir(&w.dir).args(words.split_whitespace())).ok();
    };
    let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
                -addext subjectAltName=IP:127.0.0.1";
    for (name, more) in [("ca", ""), ("server", leaf), ("member", leaf)] {
        certify(name, more);
    }
    let [ca, certificate, key] = ["ca.pem", "server.pem", "server.key"].map(file);
    let tls = format!(
        "tls {{ cert_file: {certificate:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true }}"
    );
    let nats = Nats::with(1, &tls);

    join(&w, &nats, &[]).says("is not trusted").says("cluster.caFile");
    join(&w, &nats, &["--ca-file", &ca]).says("wants a client certificate");
    let [certificate, key] = ["member.pem", "member.key"].map(file);
    join(&w, &nats, &["--ca-file", &ca, "--cert-file", &certificate, "--key-file", &key]).ok();
    join(&w, &nats, &[]).ok().says("already");
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, nats: Value) -> String {
    let part = |value: Value| BASE64_URL_SAFE_NO_PAD.encode(value.to_string());
    let claims = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats});
    let signed = format!("{}.{}", part(json!({"typ": "JWT", "alg": "ed25519-nkey"})), part(claims));
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

/// A server in operator mode, and the credentials file of its one user.
fn with_operator(user: &KeyPair) -> (Nats, String) {
    let operator = KeyPair::new_operator();
    let (system, account) = (KeyPair::new_account(), KeyPair::new_account());
    let of_account = |key: &KeyPair, storage: i64| {
        let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1,
            "disk_storage": storage, "streams": storage});
        let claims = json!({"type": "account", "version": 2, "limits": limits});
        format!("{}: {:?}", key.public_key(), jwt(&operator, key, claims))
    };
    let server = format!(
        "operator: {:?}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload {{ {}, {} }}",
        jwt(&operator, &operator, json!({"type": "operator", "version": 2})),
        system.public_key(),
        of_account(&system, 0),
        of_account(&account, -1),
    );
    let claims = json!({"type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1});
    let file = format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
        jwt(&account, user, claims),
        user.seed().unwrap()
    );
    (Nats::with(1, &server), file)
}

#[test]
fn a_member_logs_in_with_a_credentials_file_or_an_nkey() {
    let (w, user) = (World::new(), KeyPair::new_user());
    let ((nats, credentials), seed) = (with_operator(&user), user.seed().unwrap());
    let file = w.dir.join("member.creds");
    let flags = ["--credentials-file", file.to_str().unwrap()];
    join(&w, &nats, &flags).says("member.creds does not exist");
    fs::write(&file, &seed).unwrap();
    join(&w, &nats, &flags).says("is not a NATS credentials file");
    // As Notepad saves it.
    fs::write(&file, format!("\u{feff}{}", credentials.trim_end().replace('\n', "\r\n"))).unwrap();
    join(&w, &nats, &flags).ok();

    let users = format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key());
    let nats = Nats::with(1, &users);
    let mistaken = join(&w, &nats, &["--nkey-seed-env", &seed]).says("not the name of an");
    assert!(!mistaken.stderr.contains(&seed));
    w.set_env_file("NATS_SEED", &seed);
    join(&w, &nats, &["--nkey-seed-env", "NATS_SEED"]).ok();
    assert!(!config(&w).contains("credentialsFile"), "one way replaces the other");
}

#[test]
fn a_running_api_hosts_the_member_once_it_joins() {
    let (nats, w) = (Nats::one(), World::with("polling: {enabled: false}"));
    assert!(!w.start().stdout.contains("cluster"));
    join(&w, &nats, &[]).ok();
    assert_eq!(pid_of(&w, "cluster"), pid_of(&w, "service"));
    w.cli(&["stop"]).ok().says("cluster");
    assert_eq!(row(&w, "cluster")["running"], false);
}

#[test]
fn installed_units_keep_their_names_and_gain_the_members() {
    in_sandbox(|| {
        const UNIT: &str = "the-loop-cluster.service";
        let (nats, w) = (Nats::one(), World::new());
        w.cli(&["units", "install"]).ok();
        w.start();
        assert!(!unit_folder(&w).join(UNIT).exists());
        join(&w, &nats, &[]).ok().says("next: the-loop restart");
        w.cli(&["restart"]).ok();
        assert_eq!(property(&w, UNIT, "ActiveState"), "active");
        assert!(doctor(&w, "streams").contains("has 1 replica(s)"));

        w.configure("cluster: {servers: []}");
        w.cli(&["restart"]).ok();
        assert_eq!(property(&w, UNIT, "ActiveState"), "inactive");
        w.cli(&["units", "uninstall"]).ok().says("removed 10 unit(s)");
    });
}
