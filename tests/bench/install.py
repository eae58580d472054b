"""One installation of either release, with a home, a state root and a GitHub of its own."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import local_github as github

PATIENCE = 120


class Place(NamedTuple):
    scratch: Path
    ours: Path
    python: Path | None
    nats: Path | None


def wait_for(what, condition, pause=0.01, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience} s for {what}")
        time.sleep(pause)
    return found


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def kibibytes(pid, field):
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(re.search(rf"^{field}: +(\d+)", rollup, re.MULTILINE)[1])


class Install:
    """`release` is "ours" or "python". Their configs differ in one key each.

    It has a GitHub of its own unless it is given one as `site`.
    """

    def __init__(self, place, release, site=None):
        self.is_ours = release == "ours"
        self.programs = getattr(place, release)
        self.home = Path(tempfile.mkdtemp(dir=place.scratch))
        self.root, self.work = self.home / ".the-loop", self.home / "work"
        for folder in (self.root, self.work, self.home / "bin"):
            folder.mkdir()
        shutil.copy(github.TOOLS / "scripted-agent", self.home / "bin/claude")
        trust = {"projects": {str(self.work): {"hasTrustDialogAccepted": True}}}
        (self.home / ".claude.json").write_text(json.dumps(trust))
        secrets = f"GH_TOKEN={github.TOKEN}\nTHE_LOOP_GH_WEBHOOK_SECRET={github.SECRET}\n"
        (self.root / ".env").touch(0o600)
        (self.root / ".env").write_text(secrets)
        self.environment = {
            "PATH": f"{self.home}/bin:{self.programs}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "THE_LOOP_CLI_CONFIG": str(self.root / "cli-config.yaml"),
        } | dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "TMUX_TMPDIR"), str(self.home))
        self.github, self.owns_github = site or github.GitHub(), not site
        self.api_port, self.webhook_port = free_ports()
        self.log_read, self.log = 0, []
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        if self.owns_github:
            self.github.close()

    def configure(
        self, repositories=(github.REPO,), interval=3600, hosted=True, reactions=True, cap=None
    ):
        routing = {
            "enabled": True,
            "spawnOnUnmatched": "labeled",
            "spawnWorkdir": str(self.work),
            "authorizedUsers": [{"github": "alice"}],
            "graph": {"enabled": False},
            # Without these three blocks, the Python release posts to the real GitHub's address.
            "reactions": {"enabled": reactions},
            "announce": {"enabled": True},
            "control": {"enabled": True},
        }
        if cap:
            routing["maxSessions"] = cap
        if self.is_ours:
            routing["breaker"] = {"maxDeliveries": 100_000}
        else:
            routing["harnessPlugins"] = {"enabled": False}
        source = {"provider": "github"}
        config = {
            "version": "0.12.0",
            "env": {"file": ".env"},
            "repositories": repositories,
            "integrations": {"github": {"host": "github.com", "api": {"baseUrl": self.github.url}}},
            "service": {"port": self.api_port, "hostIngresses": hosted},
            "webhooks": {"ghWebhook": {"enabled": True, "port": self.webhook_port}},
            "polling": {"enabled": True, "intervalSeconds": interval, "sources": [source]},
            "routing": routing,
        }
        (self.root / "cli-config.yaml").write_text(json.dumps(config, indent=2))

    def use_checkouts(self, remotes):
        """Sends its clones of github.com to that folder, and gives each item a checkout."""
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.invalid\n"
            f'[url "file://{remotes}/"]\ninsteadOf = https://github.com/\n'
        )
        with self.config() as config:
            config["routing"]["workspace"] = {"root": str(self.home / "checkouts")}

    def make_remote(self, remotes, files):
        remote = remotes / f"{github.REPO}.git"
        remote.mkdir(parents=True)
        for number in range(files):
            (remote / f"{number}.txt").write_text(f"{number}\n")
        for command in ("init -q -b main", "add .", "commit -qm Begin"):
            subprocess.run(["git", *command.split()], cwd=remote, env=self.environment, check=True)

    @contextmanager
    def config(self):
        """To change it, for as long as the file is JSON."""
        path = self.root / "cli-config.yaml"
        config = read_json(path)
        yield config
        path.write_text(json.dumps(config, indent=2))

    def run(self, program, *arguments):
        """Runs one of the release's programs, and returns its milliseconds and its output."""
        began = time.perf_counter()
        done = subprocess.run(
            [self.programs / program, *arguments],
            env=self.environment,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        took = (time.perf_counter() - began) * 1000
        if done.returncode != 0:
            raise RuntimeError(f"{done.args} exited {done.returncode}: {done.stdout.decode()}")
        return took, done.stdout.decode()

    def start(self):
        """Returns the milliseconds until `start` has returned and /health says ok."""
        began = time.perf_counter()
        self.run("the-loop", "start")
        wait_for("/health to say ok", self.is_healthy, pause=0.001)
        return (time.perf_counter() - began) * 1000

    def is_healthy(self):
        with closing(http.client.HTTPConnection("127.0.0.1", self.api_port, timeout=30)) as api:
            api.request("GET", "/api/v1/health")
            return json.load(api.getresponse())["status"] == "ok"

    def await_cycle(self):
        heartbeat = self.root / "poll-status.json"
        wait_for("a poll", lambda: heartbeat.exists() and read_json(heartbeat).get("lastCycleAt"))

    def receiver(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.webhook_port, timeout=30))

    def service_pid(self):
        return int((self.root / "local/service.pid").read_text())

    def processes(self):
        """All that descend from this installation's commands."""
        mark, found = f"HOME={self.home}".encode(), []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if mark in (process / "environ").read_bytes().split(b"\0"):
                    found.append(int(process.name))
        return found

    def start_agents(self, count):
        """Starts that many items by webhook, and returns each one's start comment."""
        starts = []
        for _ in range(count):
            starts.append(self.github.commented(self.github.item(), "the-loop start"))
            with self.receiver() as receiver:
                github.send(receiver, starts[-1])
            wait_for("an agent", lambda: len(self.logged("start")) == len(starts))
        return starts

    def start_with_idle_agents(self, count):
        """Starts the services and that many items, and returns each one's start comment."""
        self.start()
        self.await_cycle()
        starts = self.start_agents(count)
        wait_for("their first turns", lambda: len(self.logged("turn")) == count)
        self.await_drained()
        return starts

    def logged(self, event):
        """The scripted agents' log entries of one kind."""
        with (
            suppress(FileNotFoundError),
            open(self.home / ".scripted-agent/log.jsonl", "rb") as log,
        ):
            log.seek(self.log_read)
            lines = log.read().split(b"\n")[:-1]
            self.log_read += sum(len(line) + 1 for line in lines)
            self.log += map(json.loads, lines)
        return [entry for entry in self.log if entry["event"] == event]

    def ask_inbox(self, query):
        uri = f"file:{self.root}/local/inbox.db?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as inbox:
            return inbox.execute(query).fetchone()[0]

    def stored(self):
        """How many activities our inbox has ever taken. A repeat is not one."""
        return self.ask_inbox("SELECT total(seq) FROM sqlite_sequence WHERE name = 'inbox'")

    def await_drained(self):
        unfinished = "SELECT count(*) FROM inbox WHERE state <> 'done'"
        wait_for("the inbox to drain", lambda: self.ask_inbox(unfinished) == 0, pause=0.05)


def read_json(path):
    return json.loads(path.read_text())


def both(place, measure):
    """The Python release's result, then ours."""
    results = []
    for release in ("python", "ours"):
        with Install(place, release) as install:
            results.append(measure(install))
    return results
