"""What the sandbox adds to a start: from the webhook to the agent's CLI running in its checkout."""

from statistics import median

import local_github as github
from install import Install, wait_for
from report import Row, at_most, figure

STARTS = 31
FILES = 100


def prepare(install, is_confined):
    """Gives it a repository on disk behind GitHub's address, and a checkout for each item."""
    install.use_checkouts(install.home / "remotes")
    install.make_remote(install.home / "remotes", FILES)
    (install.home / ".scripted-agent").mkdir()
    with open(install.root / ".env", "a") as env_file:
        env_file.write("ANTHROPIC_API_KEY=made-up\n")
    with install.config() as config:
        config["env"]["sessionPassthrough"] = ["ANTHROPIC_API_KEY"]
        config["routing"]["sandbox"] = {"enabled": is_confined, "write": ["~/.scripted-agent"]}
    install.start()
    install.await_cycle()


def time_start(install):
    before = len(install.logged("start"))
    payload = install.github.commented(install.github.item(), "the-loop start")
    with install.receiver() as receiver:
        sent = github.send(receiver, payload)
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
