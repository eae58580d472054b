"""What a long queue for `routing.maxSessions` costs the daemon, and the agents at work."""

import json
import os
import time
from pathlib import Path
from statistics import median

import local_github as github
from install import Install, wait_for
from report import at_most

CAP = 5
QUEUED = 1000
IDLE_SECONDS = 10


def fill(install):
    """Starts items until `CAP` agents are busy for good and `QUEUED` items wait."""
    for _ in range(CAP + QUEUED):
        start = install.github.commented(install.github.item(), "the-loop start [agent:hold all]")
        with install.receiver() as receiver:
            github.send(receiver, start)

    def all_wait():
        _, rows = install.run("the-loop", "inbox", "list", "--format", "json", "--limit", "5000")
        return [row["state"] for row in json.loads(rows)] == ["waiting"] * QUEUED

    wait_for(f"{QUEUED} items to wait", all_wait, pause=2, patience=900)


def cpu_seconds(pid):
    """Its own, and that of the children which it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def watch(pid, seconds=IDLE_SECONDS):
    """The daemon's CPU in percent of a core, and the most threads that it had."""
    began, spent, threads = time.monotonic(), cpu_seconds(pid), 0
    while time.monotonic() < began + seconds:
        threads = max(threads, len(os.listdir(f"/proc/{pid}/task")))
        time.sleep(0.1)
    return 100 * (cpu_seconds(pid) - spent) / (time.monotonic() - began), threads


def time_comment(install, number, text):
    """The milliseconds from its webhook until the busy agent has it."""

    def taken():
        return [entry for entry in install.logged("queued") if text in entry["text"]]

    payload = install.github.commented(number, text)
    with install.receiver() as receiver:
        sent = github.send(receiver, payload)
    return (wait_for("the agent to get a comment", taken)[0]["at"] - sent) * 1000


def queue(place):
    with Install(place, "ours") as install:
        install.configure(reactions=False, cap=CAP)
        install.start()
        install.await_cycle()
        fill(install)
        cpu, threads = watch(install.service_pid())
        working = [int(start["item"].rpartition("#")[2]) for start in install.logged("start")]
        # One each, as a second would wait for the agent to take up the first.
        times = [time_comment(install, number, f"Remark {number}.") for number in working]
    queued = f"{QUEUED:,} items queued"
    return [
        at_most(f"{queued}: CPU", "%", None, cpu, 5),
        at_most(f"{queued}: threads", "", None, threads, 25),
        at_most(f"{queued}: webhook to prompt, median", "ms", None, median(times), 250),
    ]
