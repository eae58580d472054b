"""A world of its own for `capture`. All that runs in it ends with it."""

import json
import resource
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from scenario import SETTINGS
from world import REPO, World

TOOLS = Path(__file__).resolve().parents[1]
TOKEN = "local-github-token"
SECRET = "made-up-webhook-secret"
RLIMIT_LOCKS = 10  # The janitor explains its use. Python has no name for it.


@contextmanager
def started(programs):
    folder, tag = Path(tempfile.mkdtemp(prefix="loop-")), secrets.randbits(56)
    janitor = subprocess.Popen(
        [TOOLS / "janitor", str(tag), folder], stdin=subprocess.PIPE, start_new_session=True
    )
    resource.setrlimit(RLIMIT_LOCKS, (tag, resource.RLIM_INFINITY))
    try:
        command = [sys.executable, "-B", TOOLS / "github", "--repo", REPO, "--token", TOKEN]
        github = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        environment = {
            "PATH": f"{folder}/bin:{programs}:/usr/local/bin:/usr/bin:/bin",
            "HOME": f"{folder}/home",
            "LANG": "C.UTF-8",
            "THE_LOOP_CLI_CONFIG": f"{folder}/project/.the-loop/cli-config.yaml",
        } | dict.fromkeys(("XDG_RUNTIME_DIR", "TMUX_TMPDIR"), f"{folder}/run")
        world = World(folder, github.stdout.readline().strip(), environment)
        if (version := world.cli("--version").split()[-1]) != "21.0.0":
            sys.exit(f"{programs} holds release {version}, not 21.0.0")
        furnish(world)
        configure(world)
        world.cli("start")
        yield world
    finally:
        resource.setrlimit(RLIMIT_LOCKS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        janitor.communicate()


def furnish(world):
    seed, remotes = world.folder / "seed", world.home / "remotes"
    for folder in (world.root, world.home, seed, *(world.folder / it for it in ("bin", "run"))):
        folder.mkdir(parents=True)
    shutil.copy(TOOLS / "scripted-agent", world.folder / "bin/claude")
    (world.home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n"
        '[protocol "https"]\nallow = never\n'
        f'[url "file://{remotes}/"]\ninsteadOf = https://github.com/\n'
    )
    world.run("git", "init", "-qb", "main", cwd=seed)
    world.run("git", "commit", "-qm", "Begin", "--allow-empty", cwd=seed)
    world.run("git", "clone", "-q", "--bare", seed, remotes / f"{REPO}.git")


def configure(world):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        api_port, webhook_port = a.getsockname()[1], b.getsockname()[1]
    config = json.loads(json.dumps(SETTINGS).replace("@FOLDER@", str(world.folder))) | {
        "env": {"file": ".env"},
        "repositories": [REPO],
        "integrations": {"github": {"host": "github.com", "api": {"baseUrl": world.github}}},
        "service": {"port": api_port},
    }
    config["webhooks"]["ghWebhook"]["port"] = webhook_port
    config["polling"] |= {"enabled": True, "intervalSeconds": 1}
    config["polling"]["sources"] = [{"provider": "github"}]
    config["routing"] |= {"enabled": True, "spawnOnUnmatched": "labeled"}
    config["routing"]["authorizedUsers"] = [{"github": "alice"}]
    (world.root / "cli-config.yaml").write_text(json.dumps(config))
    (world.root / ".env").touch(0o600)
    (world.root / ".env").write_text(f"GH_TOKEN={TOKEN}\nTHE_LOOP_GH_WEBHOOK_SECRET={SECRET}\n")
    world.control("webhook", url=f"http://127.0.0.1:{webhook_port}/gh-webhook", secret=SECRET)
