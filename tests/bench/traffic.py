"""Webhooks: how many are acknowledged in a second, and how soon one reaches its agent."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

import local_github as github
from install import both, wait_for
from report import at_most, compared, p99

FLOOD_SECONDS = 5
SIGNED = 150_000
FLOODED_ITEMS = 20
GITHUB_DELAY_MS = 500


def sign_flood(install):
    """Writes flood.lua's two files."""
    numbers = [install.github.item() for _ in range(FLOODED_ITEMS)]
    payload = github.variant(install.github.commented(1, "First."), "%s", "A remark.", number="%s")
    template = json.dumps(payload).replace('"%s"', "%s")
    files = install.home / "payload", install.home / "signed"
    files[0].write_text(template)
    with files[1].open("w") as signed:
        for n in range(SIGNED if install.is_ours else SIGNED // 10):
            item, comment = numbers[n % FLOODED_ITEMS], 6_000_000_000 + n
            signature = github.signature((template % (item, comment, comment)).encode())
            print(item, comment, signature, file=signed)
    return files


def webhooks(place):
    def measure(install):
        install.start()
        install.await_cycle()
        files, script = sign_flood(install), Path(__file__).with_name("flood.lua")
        url = f"http://127.0.0.1:{install.webhook_port}/gh-webhook"
        wrk = ["wrk", "-t1", "-c16", f"-d{FLOOD_SECONDS}s", "-s", script, url, "--", *files]
        began = time.monotonic()
        summary = subprocess.check_output(wrk, text=True).splitlines()[-1]
        answered, refused, microseconds = map(int, summary.split())
        if refused:
            raise RuntimeError(f"{refused} of {answered} webhooks were refused")
        if not install.is_ours:
            return answered / microseconds * 1e6, None
        if install.stored() < answered:
            raise RuntimeError(f"{answered} were acknowledged, but {install.stored()} stored")
        install.await_drained()
        return answered / microseconds * 1e6, answered / (time.monotonic() - began)

    (python, _), (acknowledged, decided) = both(place, measure)
    return [
        compared("Webhooks acknowledged a second", "", python, acknowledged, 35, True),
        compared("The same, until all are decided", "", python, decided, more_is_better=True),
    ]


def time_comment(install, number, text, ingress=None):
    """The milliseconds from its webhook to the paste, and to the Enter."""
    payload, turns = install.github.commented(number, text), len(install.logged("turn"))
    with (ingress or install).receiver() as receiver:
        sent = github.send(receiver, payload)
    # Looking sooner would take a core from what is being timed.
    time.sleep(0.05)
    wait_for("the agent's turn", lambda: len(install.logged("turn")) > turns)
    [prompt] = [prompt for prompt in install.logged("prompt") if text in prompt["text"]]
    time.sleep(0.03)
    return [(prompt[step] - sent) * 1000 for step in ("pasted_at", "submitted_at")]


def latency(place):
    def measure(install):
        install.start()
        install.await_cycle()
        numbers = [start["issue"]["number"] for start in install.start_agents(4)]
        time.sleep(1)
        # Each item's announcement had no webhook, and the next comment has to fetch it.
        for number in numbers:
            time_comment(install, number, f"Untimed {number}.")
        install.github.control("settings", latency_ms=GITHUB_DELAY_MS)
        count = 200 if install.is_ours else 8
        times = [time_comment(install, numbers[n % 4], f"Remark {n}.") for n in range(count)]
        pasted, submitted = zip(*times)
        return median(pasted), p99(submitted)

    python, ours = both(place, measure)
    return [
        at_most("Webhook to paste, median", "ms", python[0], ours[0], 15),
        at_most("Webhook to submitted prompt, p99", "ms", python[1], ours[1], 250),
    ]
