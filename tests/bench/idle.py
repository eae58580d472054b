"""What the suite costs while nothing happens: status, start, memory and polling."""

import json
import time
import uuid
from contextlib import contextmanager
from statistics import median

from install import Install, both, kibibytes, read_json, wait_for
from local_github import REPO, send
from report import at_most, compared

LIVE_AGENTS = 3
IDLE_SECONDS = 10
# "Linear": ten times the input may take this many times as long.
LINEAR = 11


def finished_item(install, number):
    """Writes both records of an item that was started, worked on and closed."""
    ref, name = f"github:{REPO}#{number}", f"github-{REPO.replace('/', '-')}-{number}"
    url, at = f"https://github.com/{REPO}/issues/{number}", "2026-01-05T09:00:00Z"
    by = {"source": "comment", "actor": "alice"}
    item = {
        "ref": ref,
        "url": url,
        "control": {"ref": ref, "command": "start", "requestedAt": at, "note": url} | by,
        "lifecycle": {"startedAt": at},
        "ended": {"state": "closed", "kind": "issue", "reason": "issue-closed", "at": at} | by,
    }
    session = {
        "harness": "claude",
        "harnessSessionId": str(uuid.uuid4()),
        "cwd": str(install.work),
        "status": "closed",
        "createdAt": at,
        "lastEventAt": at,
        "tmuxTarget": f"loop-{name}",
        "recentDeliveries": [str(uuid.uuid4()) for _ in range(5)],
    }
    sessions = {"version": 2, "workItem": ref, "sessions": {ref: session}}
    for folder, record in (("portable", item), ("local", sessions)):
        (install.root / folder / f"{name}.json").write_text(json.dumps(record, indent=2))


def time_status(install, items):
    runs = [install.run("the-loop", "status") for _ in range(31 if install.is_ours else 7)]
    if f"{items} managed" not in runs[-1][1]:
        raise RuntimeError(f"status does not count {items} items:\n{runs[-1][1]}")
    return median(took for took, _ in runs)


def await_taken_in(install, items):
    """The daemons read new records a second after they start, and then write the index."""
    install.await_drained()
    install.run("the-loop", "restart")
    wait_for("the index", lambda: index_size(install) == items, pause=0.2)


def index_size(install):
    index = install.root / "portable/index.json"
    return index.exists() and len(read_json(index)["workItems"])


@contextmanager
def one_at_work(install, start):
    """Keeps the agent of that start comment in a turn."""
    hold = install.github.commented(start["issue"]["number"], "[agent:hold status]")
    with install.receiver() as receiver:
        send(receiver, hold)
    wait_for("its turn to begin", lambda: len(install.logged("prompt")) > LIVE_AGENTS)
    yield
    released = install.home / ".scripted-agent/released"
    released.mkdir(exist_ok=True)
    (released / "status").touch()
    wait_for("its turn to end", lambda: len(install.logged("turn")) > LIVE_AGENTS)


def status(place):
    def measure(install):
        install.start()
        install.await_cycle()
        starts = install.start_agents(LIVE_AGENTS)
        wait_for("their first turns", lambda: len(install.logged("turn")) == LIVE_AGENTS)
        times, written = {}, LIVE_AGENTS
        for items in (LIVE_AGENTS, 1000, 10_000):
            for number in range(written + 1, items + 1):
                finished_item(install, number)
            written = items
            if install.is_ours:
                await_taken_in(install, items)
            times[items] = time_status(install, items)
            if items == LIVE_AGENTS:
                with one_at_work(install, starts[0]):
                    times["working"] = time_status(install, items)
        return times

    python, ours = both(place, measure)
    linear = LINEAR * ours[1000]
    return [
        compared("`status`, 3 items", "ms", python[LIVE_AGENTS], ours[LIVE_AGENTS], 40),
        compared("The same, with an agent at work", "ms", python["working"], ours["working"]),
        compared("`status`, 1,000 items", "ms", python[1000], ours[1000], 40),
        at_most("`status`, 10,000 items", "ms", python[10_000], ours[10_000], linear, "linear"),
    ]


def start(place):
    def measure(install):
        times = []
        for _ in range(15 if install.is_ours else 3):
            times.append(install.start())
            install.await_cycle()
            install.run("the-loop", "stop")
        return median(times)

    return [compared("`start` until healthy", "ms", *both(place, measure), 100)]


def cpu_seconds(pids):
    """Linux numbers each process's CPU clock like this. It counts nanoseconds, not ticks."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def at_rest(place, release, hosted):
    """PSS in MiB and CPU in percent of a core, over a span that holds one poll."""
    with Install(place, release) as install:
        install.configure(interval=IDLE_SECONDS, hosted=hosted)
        for _ in range(20):
            install.github.item()
        install.start()
        install.await_cycle()
        time.sleep(2)
        pids = install.processes()
        before = cpu_seconds(pids)
        time.sleep(IDLE_SECONDS)
        used = cpu_seconds(pids) - before
        return sum(kibibytes(pid, "Pss") for pid in pids) / 1024, 100 * used / IDLE_SECONDS


def memory(place):
    python_pss, python_cpu = at_rest(place, "python", hosted=True)
    rows = []
    for name, hosted in (("one process", True), ("three daemons", False)):
        pss, cpu = at_rest(place, "ours", hosted)
        rows.append(compared(f"Idle memory (PSS), {name}", "MiB", python_pss, pss, 7))
        rows.append(at_most(f"Idle CPU, {name}", "%", python_cpu, cpu, 0.5))
    return rows


def idle_poll(place, release, count):
    """The milliseconds and charged requests of a one-shot cycle that finds nothing new."""
    with Install(place, release) as install:
        site, names = install.github, [f"octo/app{n}" for n in range(count)]
        for name in names:
            site.control("repo", name=name)
            for n in range(20):
                site.comment(site.item(name, f"topic-{n}" if n < 5 else None), "A remark.", name)
        install.configure(repositories=names)
        once = ["the-loop-poller"]
        if not install.is_ours:
            once = ["python", "-m", "the_loop.daemon_entry", "poller"]
        # Our first cycle sets a baseline, and the second stores the ETags of the lists after it.
        for _ in range(2 if install.is_ours else 1):
            install.run(*once, "--once")
        site.control("requests", clear=True)
        times = [install.run(*once, "--once")[0] for _ in range(5 if install.is_ours else 1)]
        cycle = read_json(install.root / "poll-status.json")["lastCycle"]
        if cycle["itemsSeen"] != 20 * count or cycle["errors"]:
            raise RuntimeError(f"the cycle did not see all {20 * count} items: {cycle}")
        charged = sum(request["charged"] for request in site.control("requests"))
        return median(times), -(-charged // len(times))


def poll(place):
    python_ms, python_charged = idle_poll(place, "python", 10)
    (ms, charged), (ms_100, charged_100) = (idle_poll(place, "ours", n) for n in (10, 100))
    return [
        at_most("Idle poll, 10 repositories: charged", "", python_charged, charged, 0, "0"),
        compared("Idle poll, 10 repositories: time", "ms", python_ms, ms, 10),
        at_most("Idle poll, 100 repositories: charged", "", None, charged_100, 0, "0"),
        at_most("Idle poll, 100 repositories: time", "ms", None, ms_100, LINEAR * ms, "linear"),
    ]
