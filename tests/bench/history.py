"""What must not cost more as it grows: the event log, transcripts, a webhook, waiting items."""

import http.client
import json
import re
import time
import uuid
from contextlib import closing
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import local_github as github
from install import Install, wait_for
from report import Row, at_most, figure

RUNS = 31
SLOWER = 1.5
LARGE = 21_000_000
ROTATES_AT = 8 << 20
OWN_EVENTS = 20
AGENTS = 3
ANSWERS_A_TURN = 10
WAITING = 50


def slower(measure, run, *installs):
    """Times `run` on the smaller and the larger in turns, so that both meet the same machine."""
    times = [[run(install) for install in installs] for _ in range(RUNS)]
    small, large = map(median, zip(*times, strict=True))
    ours = f"{figure(small, 'ms')}, then {figure(large, 'ms')} ({large / small:.2f}×)"
    return Row(measure, "not run", ours, f"at most {SLOWER}×", large <= SLOWER * small)


def ask(install, path):
    """The milliseconds that the API takes, and its answer."""
    began = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", install.api_port, timeout=60)) as api:
        api.request("GET", f"/api/v1{path}")
        reply = api.getresponse()
        body = reply.read()
    took = (time.perf_counter() - began) * 1000
    if reply.status != 200:
        raise RuntimeError(f"{path} was answered with {reply.status}: {body}")
    return took, body.decode()


def checked(result, words, count):
    """Its milliseconds, if its output has these words so often."""
    took, output = result
    if output.count(words) != count:
        raise RuntimeError(f"expected {words!r} {count} times in:\n{output}")
    return took


def event_line(name, number):
    event = {
        "ts": "2026-01-05T09:00:00.000Z",
        "source": "gh-webhook",
        "event": name,
        "level": "info",
        "pid": 4242,
        "action": "created",
        "verified": True,
        "gh_event": "issue_comment",
        "delivery_id": str(uuid.uuid4()),
        "work_item": f"github:{github.REPO}#{number}",
    }
    return json.dumps(event, separators=(",", ":")) + "\n"


def write_log(install, count):
    """Ten events for each other item, and the first item's spread evenly among them.

    Each reading checks the whole current file, so that is as full as it gets.
    """
    lines = [event_line("webhook.received", 2 + n // 10) for n in range(count)]
    lines[:: count // OWN_EVENTS] = [event_line("session.paused", 1)] * OWN_EVENTS
    text, log = "".join(lines), install.root / "logs/events.jsonl"
    end, size = len(text), ROTATES_AT - 100_000
    while end:
        start = text.rfind("\n", 0, max(end - size, 0)) + 1
        path = log if end == len(text) else log.with_name(f"{log.name}.{start:020}")
        path.write_text(text[start:end])
        end, size = start, ROTATES_AT


def events(place):
    item = f"{github.REPO}#1"

    def why(install):
        return checked(install.run("the-loop", "why", item), "session was paused", 1)

    def of_item(install):
        listed = install.run("the-loop", "events", "--work-item", item)
        return checked(listed, "session.paused", OWN_EVENTS)

    with Install(place, "ours") as short, Install(place, "ours") as long:
        for install, count in ((short, 10_000), (long, 100_000)):
            install.start_with_idle_agents(1)
            install.run("the-loop", "stop")
            write_log(install, count)
            install.start()
        # A file that has only just changed is not believed by its time.
        time.sleep(2)
        first = why(long)
        rows = [
            slower(f"{name}, 10,000 and 100,000 events", run, short, long)
            for name, run in (("`why`", why), ("One item's events", of_item))
        ]
    return [*rows, Row("The first `why` on 100,000 events", "not run", figure(first, "ms"))]


def turn():
    """A prompt, and answers of one token that each call a tool with a result of 4 KB."""
    entries = [{"type": "user", "message": {"role": "user", "content": "Go on."}}]
    for _ in range(ANSWERS_A_TURN):
        call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": "Read", "input": {}}
        answer = {"id": f"msg_{uuid.uuid4().hex}", "model": "scripted", "content": [call]}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "A line.\n" * 450}
        entries += [
            {"type": "assistant", "message": answer | {"usage": {"output_tokens": 1}}},
            {"type": "user", "message": {"role": "user", "content": [result]}},
        ]
    prompt = {"promptId": str(uuid.uuid4())}
    return "".join(json.dumps(entry | prompt) + "\n" for entry in entries)


def transcripts(place):
    def listed(install):
        return install.run("the-loop", "sessions", "list", "--format", "json")

    def by_command(install):
        return checked(listed(install), '"idle"', AGENTS)

    def by_api(install):
        return checked(ask(install, "/sessions"), '"idle"', AGENTS)

    def tokens(install):
        return [row["tokens"] for row in json.loads(listed(install)[1])]

    def recorded(install):
        return install.ask_inbox("SELECT total(input + output) FROM turns")

    turns = LARGE // len(turn()) + 1
    with Install(place, "ours") as empty, Install(place, "ours") as full:
        for install in (empty, full):
            install.start_with_idle_agents(AGENTS)
        full.run("the-loop", "stop")
        expected = [(before or 0) + turns * ANSWERS_A_TURN for before in tokens(full)]
        for path in full.home.glob(".claude/projects/*/*.jsonl"):
            with path.open("a") as transcript:
                transcript.writelines(turn() for _ in range(turns))
        unrecorded = listed(full)[0]
        full.start()
        wait_for("the usage to be recorded", lambda: recorded(full) == sum(expected), pause=0.5)
        if tokens(full) != expected:
            raise RuntimeError(f"the sessions have {tokens(full)} tokens, not {expected}")
        rows = [
            slower(f"{name}, empty and 21 MB transcripts", run, empty, full)
            for name, run in (("`sessions list`", by_command), ("`/sessions`", by_api))
        ]
    measure = "`sessions list`, if all of them were written while no daemon ran"
    return [*rows, Row(measure, "not run", figure(unrecorded, "ms"))]


def status_bytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(re.search(rf"^{field}:\s+(\d+)", status, re.MULTILINE)[1])


def many_fields(payload):
    files = [f"src/a folder/file {n:07}.rs" for n in range(LARGE // 32)]
    return json.dumps(payload | {"files": files})


def as_form(payload):
    return urlencode({"payload": json.dumps(payload | {"notes": "A line. " * (LARGE // 8)})})


def one_text(payload):
    comment = payload["comment"] | {"body": "A line.\n" * (LARGE // 9)}
    return json.dumps(payload | {"comment": comment})


def peak_of_webhook(place, encode, expected):
    """What it adds to the daemon's memory at most, as a multiple of its size."""
    with Install(place, "ours") as install:
        [start] = install.start_with_idle_agents(1)
        body = encode(install.github.commented(start["issue"]["number"], "A remark.")).encode()
        pid = install.service_pid()
        # Sets the peak back to the present size.
        Path(f"/proc/{pid}/clear_refs").write_text("5")
        before = status_bytes(pid, "VmRSS")
        with install.receiver() as receiver:
            github.post(receiver, body, "large", expected)
        if expected == 202:
            wait_for("the agent's turn", lambda: len(install.logged("turn")) == 2)
        install.await_drained()
        return (status_bytes(pid, "VmHWM") - before) / len(body)


def payload(place):
    shapes = (
        ("A 21 MB webhook: peak memory, in its sizes", many_fields, 202),
        ("The same as a form", as_form, 202),
        ("The same as one comment, which is refused", one_text, 400),
    )
    return [at_most(name, "", None, peak_of_webhook(place, *how), 3) for name, *how in shapes]


def agent_processes(install):
    agents = {start["pid"] for start in install.logged("start")}
    return len(agents.intersection(install.processes()))


def waiting(place):
    def awaits_review(number):
        _, why = install.run("the-loop", "why", f"{github.REPO}#{number}")
        return "is asleep" in why and "merge its pull request" in why

    with Install(place, "ours") as install:
        with install.config() as config:
            # `init` writes half an hour.
            config["routing"]["limits"] = {"sleepAfterSeconds": 1}
        install.start()
        install.await_cycle()
        numbers = [install.github.item() for _ in range(WAITING)]
        for count, number in enumerate(numbers, 1):
            propose = (
                f"the-loop pr create --head work-{number} --base main --title Done --body Done"
            )
            start = install.github.commented(number, f"the-loop start [agent:run {propose}]")
            with install.receiver() as receiver:
                github.send(receiver, start)
            wait_for("a turn", lambda count=count: len(install.logged("turn")) >= count)
        # A pull request with no checks is ready once none has appeared for two minutes.
        for number in numbers:
            wait_for("a wait for review", lambda n=number: awaits_review(n), pause=2, patience=300)
        left = agent_processes(install)
    return [
        at_most(f"{WAITING} items that wait for review: agent processes", "", None, left, 0, "none")
    ]
