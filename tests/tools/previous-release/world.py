"""One installation, laid out as `World` in tests/suite/support lays it out."""

import json
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

REPO = "octo/app"
PATIENCE = 90


def wait_for(what, condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE} s for {what}")
        time.sleep(0.05)
    return found


class World:
    def __init__(self, folder, github, environment):
        self.folder, self.github, self.environment = folder, github, environment
        self.home = Path(environment["HOME"])
        self.root = Path(environment["THE_LOOP_CLI_CONFIG"]).parent
        self.programs = Path(shutil.which("the-loop", path=environment["PATH"])).parent
        self.clone = folder / "checkouts/github.com" / REPO
        self.worktrees = folder / "checkouts/.worktrees/github.com" / REPO

    def run(self, *command, cwd=None):
        return subprocess.check_output(
            command,
            cwd=cwd or self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            text=True,
        )

    def cli(self, *arguments):
        return self.run("the-loop", *arguments)

    def listing(self, noun):
        return json.loads(self.cli(noun, "list", "--format", "json"))

    def tmux(self, *arguments):
        return self.run("tmux", "-u", "-S", self.root / "local/tmux.sock", *arguments).strip()

    def call(self, login, method, path, body=None):
        """A request to the local GitHub, as a person."""
        headers = {"Authorization": f"Bearer person:{login}"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.github + path, data, headers, method=method)
        with urllib.request.urlopen(request) as reply:
            return json.loads(reply.read() or "null")

    def control(self, verb, /, **fields):
        return self.call("tester", "POST", f"/_control/{verb}", fields)
