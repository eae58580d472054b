"""What the sandbox adds to a start: from the webhook to the agent's CLI running in its checkout."""

import json
import subprocess
import time
from statistics import median

import local_github as github
from install import Install, wait_for
from report import Row, at_most, figure

STARTS = 31
FILES = 100
MANY_FILES = 10_000
LARGE_STARTS = 9


def prepare(install, is_confined, files=FILES):
    """Gives it a repository on disk behind GitHub's address, and a checkout for each item."""
    install.use_checkouts(install.home / "remotes")
    install.make_remote(install.home / "remotes", files)
    (install.home / ".scripted-agent").mkdir()
    with open(install.root / ".env", "a") as env_file:
        env_file.write("ANTHROPIC_API_KEY=made-up\n")
    with install.config() as config:
        config["env"]["sessionPassthrough"] = ["ANTHROPIC_API_KEY"]
        config["routing"]["control"]["startOnLabel"] = True
        config["routing"]["sandbox"] = {"enabled": is_confined, "write": ["~/.scripted-agent"]}
    install.start()
    install.await_cycle()


def time_start(install):
    before = len(install.logged("start"))
    number = install.github.item()
    body = json.dumps(install.github.labelled(number)).encode()
    with install.receiver() as receiver:
        sent = github.post(receiver, body, f"label-{number}", event="issues")
    began = wait_for("an agent", lambda: install.logged("start")[before:])[0]["at"]
    wait_for("its turn to end", lambda: len(install.logged("turn")) > before)
    install.await_drained()
    return (began - sent) * 1000


def sandbox(place):
    with Install(place, "ours") as free, Install(place, "ours") as confined:
        prepare(free, is_confined=False)
        prepare(confined, is_confined=True)
        # In turns, so that both meet the same machine. The first of each also clones.
        pairs = [(time_start(free), time_start(confined)) for _ in range(1 + STARTS)][1:]
    without, within = map(median, zip(*pairs, strict=True))
    return [
        Row("Webhook to a new agent, unconfined", "not run", figure(without, "ms")),
        Row("The same, confined", "not run", figure(within, "ms")),
        at_most("What confinement adds to a start", "ms", None, within - without, 50),
    ]


def time_worktree(install, name):
    command = ["git", "worktree", "add", "-q", "--detach", install.home / name]
    remote = install.home / f"remotes/{github.REPO}.git"
    began = time.perf_counter()
    subprocess.run(command, cwd=remote, env=install.environment, check=True)
    return (time.perf_counter() - began) * 1000


def launch(place):
    with Install(place, "ours") as install:
        prepare(install, is_confined=True, files=MANY_FILES)
        rounds = range(1 + LARGE_STARTS)
        pairs = [(time_worktree(install, f"bare-{n}"), time_start(install)) for n in rounds][1:]
    bare, ours = map(median, zip(*pairs, strict=True))
    return [
        Row(f"`git worktree add` of {MANY_FILES:,} files", "not run", figure(bare, "ms")),
        at_most("Label to a confined agent in them", "ms", None, ours, bare + 250, "250 ms more"),
    ]
