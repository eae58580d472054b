//! What real clients reach from a sandbox. Every host is the test's own, on loopback.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::*;

/// Through the proxy even to localhost, and with a failing status as the exit code.
const CURL: &str = "curl -sS --fail-with-body --noproxy ''";

struct Internet {
    port: u16,
    folder: PathBuf,
    _server: Server,
}

impl Internet {
    fn trusted_by(world: &World) -> Self {
        let folder = world.dir.join("internet");
        let server = Server::start("internet", &[folder.to_str().unwrap()]);
        for name in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"] {
            world.set_env_file(name, folder.join("certificate.pem").to_str().unwrap());
        }
        let port = server.url.rsplit(':').next().unwrap().parse().unwrap();
        Self { port, folder, _server: server }
    }

    fn become_the_operators_proxy(&self, world: &World) {
        let address = format!("http://operator:made%40up@127.0.0.1:{}", self.port);
        world.set_env_file("HTTPS_PROXY", &address);
        world.set_env_file("http_proxy", &address);
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.join("requests.jsonl")).unwrap()
    }

    fn requests(&self) -> Vec<String> {
        let line = |entry| serde_json::from_str::<Value>(entry).unwrap()["line"].clone();
        self.log().lines().map(|entry| line(entry).as_str().unwrap().to_owned()).collect()
    }
}

fn allow(world: &World, hosts: &[&str]) {
    world.configure(&json!({"routing": {"sandbox": {"allowHosts": hosts}}}).to_string());
}

fn with_agent() -> (World, Internet, String) {
    let world = confined_world();
    let internet = Internet::trusted_by(&world);
    let agent = standing_agent(&world, "helper");
    (world, internet, agent)
}

/// Sends these bytes to the proxy at once, and prints all that comes back.
fn raw(requests: &str) -> String {
    format!(
        "python3 -c 'import socket; it = socket.create_connection((\"127.0.0.1\", 18118)); \
         it.sendall(b{requests:?}); it.shutdown(socket.SHUT_WR); print(it.makefile().read())'"
    )
}

#[test]
fn a_named_host_and_port_is_reached_by_tunnel_and_by_plain_request() {
    let (world, internet, agent) = with_agent();
    let host = format!("localhost:{}", internet.port);
    let refusal = format!("ask the operator to add \"{host}\" to routing.sandbox.allowHosts");
    inside(&world, &agent, &format!("{CURL} http://{host}/")).exits(22).says(&refusal);
    inside(&world, &agent, &format!("{CURL} -v https://{host}/"))
        .says(&format!("403 the-loop's sandbox refused {host}: it is not an allowed host"));
    assert_eq!(internet.log(), "");

    allow(&world, &[&format!("LocalHost.:{}", internet.port)]);
    inside(&world, &agent, "head -c 5000000 /dev/urandom >sent").ok();
    for scheme in ["http", "https"] {
        for framing in ["", "-H 'Transfer-Encoding: chunked'"] {
            let upload = format!("{CURL} {framing} --data-binary @sent {scheme}://{host}/echo");
            inside(&world, &agent, &format!("{upload} | cmp - sent")).ok();
        }
    }
    inside(&world, &agent, &format!("{CURL} -H 'Host: other.test' http://{host}/")).says("hello");
    assert!(!internet.log().contains("other.test") && !internet.log().contains("Proxy-"));

    let closed = format!("localhost:{}", free_port());
    allow(&world, &[&closed]);
    inside(&world, &agent, &format!("{CURL} http://{closed}/"))
        .says(&format!("allows {closed}, but cannot reach it: Connection refused"));
}

#[test]
fn only_its_exact_name_and_port_lead_to_the_api() {
    let (world, _internet, agent) = with_agent();
    let (_api, port) = (world.start_api(), world.api_port);
    let health = |host| inside(&world, &agent, &format!("{CURL} -i http://{host}:{port}/health"));
    allow(&world, &["localhost", "127.0.0.1", "*.localhost", &format!("*.localhost:{port}")]);
    for host in ["localhost", "127.0.0.1", "127.1", "[::ffff:127.0.0.1]"] {
        health(host).says("403 the-loop's sandbox refused").says("not an allowed host");
    }
    health("api.localhost").says("403 the-loop's sandbox refused").says("leads to this machine");
    inside(&world, &agent, &format!("curl -sS http://127.0.0.1:{port}/health")).exits(7);

    allow(&world, &[&format!("localhost:{port}")]);
    assert!(!health("localhost").stdout.contains("sandbox"));
    world.cli(&["config", "check"]).says("this is the-loop's own API");
}

#[test]
fn a_named_loopback_port_answers_inside_for_as_long_as_it_is_named() {
    let (world, _internet, agent) = with_agent();
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    // It speaks first, and again when the client has said all.
    std::thread::spawn(move || {
        for mut client in database.incoming().flatten() {
            let mut heard = String::new();
            client.write_all(b"ready, ").unwrap();
            client.read_to_string(&mut heard).unwrap();
            client.write_all(heard.to_uppercase().as_bytes()).unwrap();
        }
    });
    allow(&world, &[&format!("localhost:{port}"), &format!("127.0.0.1:{port}"), "localhost:443"]);
    let folder = PathBuf::from(inside(&world, &agent, "pwd").ok().stdout.trim());
    let client = format!(
        "import os, socket, time\n\
         def ask():\n \
             it = socket.create_connection(('localhost', {port}))\n \
             if not it.recv(7, socket.MSG_WAITALL): return 'closed'\n \
             it.sendall(b'query'); it.shutdown(socket.SHUT_WR); return it.makefile().read()\n\
         print('before:', ask(), flush=True)\n\
         while not os.path.exists('edited'): time.sleep(0.02)\n\
         print('after:', ask())"
    );
    let words = ["sandbox", "run", &agent, "--", "python3", "-c", &client];
    let mut running = Process::spawn(world.command("the-loop").args(words));
    wait_for("the first answer", || running.log().contains("before:"));
    allow(&world, &[]);
    fs::write(folder.join("edited"), "").unwrap();
    running.wait().ok().says("before: QUERY\nafter: closed");
    let event = world.wait_event("sandbox.host_refused", |_| true);
    assert_eq!(event["host"], format!("localhost:{port}"));
}

#[test]
fn a_gateway_that_is_passed_through_counts_as_named() {
    let (world, internet, agent) = with_agent();
    let url = format!("http://127.0.0.1:{}/", internet.port);
    world.set_env_file("OPENAI_BASE_URL", &url);
    inside(&world, &agent, &format!("curl -sS {url}")).exits(7);
    world.configure("env: {sessionPassthrough: [ANTHROPIC_API_KEY, OPENAI_BASE_URL]}");
    inside(&world, &agent, "curl -sS $OPENAI_BASE_URL").ok().says("hello");

    world.poll_once().ok();
    fs::write(&world.config, "routing: [").unwrap();
    inside(&world, &agent, "curl -sS $OPENAI_BASE_URL").ok().says("hello");
}

/// Beside systemd only for its private network: here names are looked up.
#[test]
fn the_operators_proxy_is_used_and_its_password_stays_outside() {
    in_sandbox(|| {
        let (world, internet, agent) = with_agent();
        let curl = |url: &str| inside(&world, &agent, &format!("{CURL} -v {url}"));
        internet.become_the_operators_proxy(&world);
        allow(&world, &["*.docs.test", "blocked.test", "*.localhost"]);
        for url in ["https://api.anthropic.com", "https://chatgpt.com", "https://a.docs.test"] {
            curl(url).ok().says("hello");
        }
        curl("http://a.docs.test/?q").ok().says("hello");
        assert!(internet.requests().contains(&"GET http://a.docs.test/?q".to_owned()));
        let seen = inside(&world, &agent, "env; cat /proc/[0-9]*/environ /proc/*/cmdline || true");
        assert!(seen.stdout.contains("HTTPS_PROXY") && !seen.stdout.contains("made%40up"));
        curl("https://blocked.test").says("the proxy in HTTPS_PROXY answered 403");
        let page = inside(&world, &agent, "curl -si http://blocked.test").ok().says("403");
        assert!(!page.stdout.contains("Basic"), "{page}");

        let before = internet.log();
        curl("https://github.com").says("not an allowed host");
        curl("http://a.localhost").says("leads to this machine");
        world.set_env_file("NO_PROXY", ".docs.test");
        curl("https://a.docs.test").says("allows a.docs.test:443, but cannot reach it");
        assert_eq!(internet.log(), before);

        world.set_env_file("http_proxy", &format!("127.0.0.1:{}", internet.port));
        curl("http://pypi.org").says("put the user and the password in http_proxy");
        world.set_env_file("HTTPS_PROXY", &format!("socks5://me:pw@127.0.0.1:{}", internet.port));
        curl("https://pypi.org").says("HTTPS_PROXY is not an http:// address, and SOCKS");
    });
}

#[test]
fn a_connection_carries_one_plain_request() {
    let (world, internet, agent) = with_agent();
    internet.become_the_operators_proxy(&world);
    allow(&world, &["a.test:80", "b.test:80", "blocked.test:443"]);
    let second = "GET http://second.test/ HTTP/1.1\r\n\r\n";
    for first in [
        "GET http://a.test/ HTTP/1.1\r\nConnection: keep-alive\r\n\r\n",
        "POST http://a.test/echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi",
        "POST http://a.test/echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nhi\r\n0\r\n\r\n",
        "CONNECT blocked.test:443 HTTP/1.1\r\n\r\n",
    ] {
        let answer = inside(&world, &agent, &raw(&[first, second].concat())).ok().stdout;
        assert!(answer.contains("Connection: close") && !answer.contains("keep-alive"), "{answer}");
    }
    assert_eq!(internet.requests().len(), 4, "{}", internet.log());

    let both = inside(&world, &agent, &format!("{CURL} http://a.test/ http://b.test/")).ok();
    assert_eq!(both.stdout, "hellohello");
    let early = raw("CONNECT a.test:80 HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n");
    inside(&world, &agent, &early).ok().says("hello");
    inside(&world, &agent, &raw("hi\n\n")).ok().says("400 the-loop's sandbox cannot pass");
}

#[test]
fn why_shows_each_refused_host_until_it_is_allowed() {
    let world = confined_world();
    let internet = Internet::trusted_by(&world);
    internet.become_the_operators_proxy(&world);
    let item = started(&world);
    let why = || world.cli(&["why", &item.to_string()]).ok();
    let ask = |urls: &str| inside(&world, &item, &format!("curl -s {urls} || true")).ok();
    ask("'https://a.docs.test/[1-20]' https://db.test:5432 https://statsig.anthropic.com");
    ask("https://github.com");
    let said = why()
        .says("Its sandbox refused a.docs.test:443")
        .says("Its CLI asks for \"github.com\" by itself")
        .says("add \"a.docs.test\" to routing.sandbox.allowHosts")
        .says("add \"db.test:5432\" to routing.sandbox.allowHosts");
    assert!(!said.stdout.contains("statsig"), "{said}");
    assert_eq!(world.events("sandbox.host_refused").len(), 2);

    allow(&world, &["*.docs.test"]);
    assert!(!why().says("db.test").stdout.contains("a.docs.test"));

    world.set_env_file("HTTPS_PROXY", &format!("127.0.0.1:{}", internet.port));
    ask("https://pypi.org");
    why().says("refused pypi.org:443").says("put the user and the password in HTTPS_PROXY");
    internet.become_the_operators_proxy(&world);
    ask("https://pypi.org").says("hello");
    assert!(!why().stdout.contains("pypi.org"));

    ask("'https://n[1-30].test'");
    let listed = world.cli(&["why", &item.to_string(), "--format", "json"]).json();
    assert_eq!(listed["refusedHosts"].as_array().unwrap().len(), 10);
    assert_eq!(listed["refusedHosts"][9]["host"], "n30.test:443");
    assert_eq!(world.events("sandbox.host_refused").len(), 10);
}

const PROJECTS: &str = r#"
export npm_config_globalconfig=/dev/null npm_config_fetch_retries=0 PIP_CONFIG_FILE=/dev/null
rm -rf project ~/.npm ~/.cache ~/.cargo; mkdir -p project/src; cd project
echo '{"dependencies": {"tiny": "1.0.0"}}' >package.json
echo '{"lockfileVersion": 3, "packages": {"": {"dependencies": {"tiny": "1.0.0"}},
  "node_modules/tiny": {"version": "1.0.0",
    "resolved": "https://registry.npmjs.org/tiny/-/tiny-1.0.0.tgz"}}}' >package-lock.json
npm ci --no-audit --no-update-notifier
node -p 'require("tiny")'
"$PIP" install --disable-pip-version-check --target . tiny
python3 -c 'import tiny; print(tiny.WORDS)'
printf '[package]\nname = "app"\nedition = "2021"\n[dependencies]\ntiny = "1"\n' >Cargo.toml
echo 'fn main() { println!("{}", tiny::WORDS) }' >src/main.rs
cargo run $CARGO_FLAGS
"#;

#[test]
fn npm_pip_and_cargo_install_from_their_usual_registries_and_from_a_named_one() {
    let (world, internet, agent) = with_agent();
    let (pip, cargo) = (pip_bin("pip"), Path::new(env!("CARGO")));
    let npm =
        std::env::split_paths(&std::env::var("PATH").unwrap()).find(|it| it.join("npm").exists());
    let folders = [cargo.parent().unwrap(), pip.parent().unwrap(), &npm.expect("npm on the PATH")];
    let path = folders.iter().fold(world.path(), |path, it| format!("{}:{path}", it.display()));
    let install = |settings: &str| {
        let script = format!("PIP='{}'; {settings}{PROJECTS}", pip.display());
        let words = ["sandbox", "run", &agent, "--", "sh", "-ec", &script];
        let said = run(world.command(binary("the-loop")).env("PATH", &path).args(words)).ok();
        said.says("tiny for Node").says("tiny for Python").says("tiny for Rust");
    };
    internet.become_the_operators_proxy(&world);
    install("");
    for host in ["registry.npmjs.org", "files.pythonhosted.org", "static.crates.io"] {
        assert!(internet.requests().contains(&format!("CONNECT {host}:443")), "{host}");
    }

    let (host, before) = (format!("localhost:{}", internet.port), internet.requests().len());
    allow(&world, &[&host]);
    install(&format!(
        "export npm_config_registry=http://{host} PIP_INDEX_URL=http://{host}/simple \
         CARGO_REGISTRIES_OWN_INDEX=sparse+http://{host}/
         CARGO_FLAGS='--config source.crates-io.replace-with=\"own\"'"
    ));
    assert!(internet.requests()[before..].iter().all(|it| it.starts_with("GET /")));
    assert_eq!(world.events("sandbox.host_refused"), Vec::<Value>::new());
}
