"""100,000 webhooks through one process. It fails if the process or its state root keeps growing."""

import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import local_github as github
from install import Install, kibibytes
from report import markdown

EVENTS = 100_000
ROUNDS = 10
AGENTS = 4
# One event in this many is for an agent. The others are spread over items without one.
DELIVERED_EVERY = 25
OTHER_ITEMS = 500
# The first rounds fill the caches and the inbox's history.
WARM_ROUNDS = 2
MIB = 2**20


class Sample(NamedTuple):
    events: int
    heap: int
    files: int
    threads: int
    log: int
    state: int

    def cells(self):
        heap, log, state = (f"{size / MIB:.1f}" for size in (self.heap, self.log, self.state))
        return f"{self.events:,}", heap, str(self.files), str(self.threads), log, state


def size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def sample(install, events):
    """The least of several looks, which leaves out what a sweep holds for a moment."""
    install.await_drained()
    pid, looks = install.service_pid(), []
    for _ in range(5):
        time.sleep(0.1)
        counts = [len(os.listdir(f"/proc/{pid}/{what}")) for what in ("fd", "task")]
        looks.append((kibibytes(pid, "Anonymous") * 1024, *counts))
    log = size(install.root / "logs")
    return Sample(events, *map(min, zip(*looks)), log, size(install.root) - log)


def send_share(install, start, share):
    """One connection's events. It alone comments on its agent's item, so their order is known."""
    with install.receiver() as receiver:
        for n in share:
            comment_id = 6_000_000_000 + n * AGENTS + start["issue"]["number"]
            if n % DELIVERED_EVERY == 0:
                text = f"Soak {start['issue']['number']}/{n}."
                issue = {"comments": 2 + n // DELIVERED_EVERY}
            else:
                text, issue = "A remark.", {"number": 100 + comment_id % OTHER_ITEMS}
            github.send(receiver, github.variant(start, comment_id, text, **issue))


def misdeliveries(install, starts):
    for number in (start["issue"]["number"] for start in starts):
        prompts = [
            it["text"] for it in install.logged("prompt") if it["item"].endswith(f"#{number}")
        ]
        sent = [f"{number}/{n}" for n in range(0, EVENTS // AGENTS, DELIVERED_EVERY)]
        if re.findall(r"Soak (\d+/\d+)\.", "\n".join(prompts)) != sent:
            yield f"the agent of item {number} did not get just its comments, once and in order"


def growth(samples):
    warm, later = samples[WARM_ROUNDS - 1], samples[WARM_ROUNDS:]
    # Each event leaves its dedupe key for 30 days, and nothing else.
    keys = 80 * (EVENTS - warm.events)
    limits = {
        "heap": max(it.heap for it in samples[:WARM_ROUNDS]) + 2 * MIB,
        "files": warm.files + 2,
        "threads": warm.threads + 2,
        "log": 41 * MIB,
        "state": warm.state + keys,
    }
    for name, limit in limits.items():
        if (most := max(getattr(it, name) for it in later)) > limit:
            yield f"{name} grew to {most:,}, past {limit:,}"


def run(place):
    with Install(place, "ours") as install, ThreadPoolExecutor(AGENTS) as senders:
        install.configure(interval=1, reactions=False)
        install.start()
        starts = install.start_agents(AGENTS)
        samples, step = [], EVENTS // ROUNDS // AGENTS
        for done in range(0, EVENTS // AGENTS, step):
            share = range(done, done + step)
            for sending in [senders.submit(send_share, install, it, share) for it in starts]:
                sending.result()
            samples.append(sample(install, share.stop * AGENTS))
        faults = [*growth(samples), *misdeliveries(install, starts)]
        if install.stored() < EVENTS:
            faults.append(f"only {install.stored():.0f} events were stored")
    head = ("Events", "Heap, MiB", "Open files", "Threads", "Logs, MiB", "Other state, MiB")
    print(markdown(head, [it.cells() for it in samples]))
    for fault in faults:
        print(f"soak failed: {fault}", file=sys.stderr)
    return 1 if faults else 0
