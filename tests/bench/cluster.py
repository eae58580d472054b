"""What more workers gain, what a cluster adds to a comment's way, and what it costs NATS."""

import os
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

import local_github as github
from idle import cpu_seconds
from install import Install, kibibytes, wait_for
from local_nats import Servers
from report import Row, at_most, figure, p99
from traffic import GITHUB_DELAY_MS, time_comment

# The agents sleep, and a turn is far longer than a launch. So the places bound the work, as on
# separate machines, and not the cores that all members share here. A row says how busy those were.
BACKLOG, CAP, TURN_SECONDS = 24, 2, 8
TIMED_COMMENTS = 200
# Three renewals of the default lease.
IDLE_SECONDS = 30
COSTED_ITEMS, COSTED_COMMENTS = 10, 100
QUIET_SECONDS = 3
WORKERS_TO_PLAN_FOR = 100
RECORDS, LEASES = "KV_the-loop-items", "KV_the-loop-members"


def row(measure, value, unit=""):
    return Row(measure, "not run", figure(value, unit))


class Cluster:
    """Three servers and a member that only receives webhooks. `stack` ends all of it."""

    def __init__(self, place, stack):
        self.place, self.stack = place, stack
        self.github = stack.enter_context(closing(github.GitHub()))
        self.servers = stack.enter_context(Servers(place))
        self.remotes = None
        self.ingress = self.member("ingress", works=False)

    def member(self, name, works=True, **settings):
        install = self.stack.enter_context(Install(self.place, "ours", self.github))
        install.configure(**settings)
        with install.config() as config:
            config["routing"]["enabled"] = works
            config["webhooks"]["ghWebhook"]["enabled"] = not works
            config["polling"]["enabled"] = False
        self.remotes = give_checkouts(install, self.remotes)
        install.run("the-loop", "cluster", "join", "--name", name, *self.servers.urls)
        install.start()
        wait_for(f"{name} to have a lease", (install.root / "local/run/lease.json").exists)
        return install

    def send_every_webhook(self):
        url = f"http://127.0.0.1:{self.ingress.webhook_port}/gh-webhook"
        self.github.control("webhook", url=url, secret=github.SECRET, mode="send")


@contextmanager
def cluster(place):
    with ExitStack() as stack:
        yield Cluster(place, stack)


def give_checkouts(install, shared=None):
    """Returns the folder of the remotes, which is made unless it is `shared`."""
    remotes = shared or install.home / "remotes"
    install.use_checkouts(remotes)
    if not shared:
        install.make_remote(remotes, files=10)
    return remotes


def await_turns(workers, count, patience=120):
    def ended():
        turns = [turn for worker in workers for turn in worker.logged("turn")]
        return turns if len(turns) >= count else None

    return wait_for(f"{count} turns to end", ended, pause=0.05, patience=patience)


def idle_core_seconds():
    fields = Path("/proc/stat").read_text().split()
    return (int(fields[4]) + int(fields[5])) / os.sysconf("SC_CLK_TCK")


def time_backlog(place, count):
    """The seconds from the first start to the end of the last turn, and how busy the cores were."""
    with cluster(place) as it:
        workers = [it.member(f"worker-{n}", cap=CAP) for n in range(count)]
        numbers = [it.github.item() for _ in range(BACKLOG)]
        it.send_every_webhook()
        began, idle = time.time(), idle_core_seconds()
        for number in numbers:
            it.github.comment(number, f"the-loop start [agent:sleep {TURN_SECONDS}]")
        turns = await_turns(workers, BACKLOG, patience=2 * BACKLOG * TURN_SECONDS)
        busy = 1 - (idle_core_seconds() - idle) / (time.time() - began) / os.cpu_count()
        if len({turn["item"] for turn in turns}) != BACKLOG:
            raise RuntimeError(f"not every item had exactly one turn: {turns}")
        for worker in workers:
            spans = [(turn["began_at"], turn["at"]) for turn in worker.logged("turn")]
            if any(sum(a <= start < b for a, b in spans) > CAP for start, _ in spans):
                raise RuntimeError(f"a worker went over its cap of {CAP}: {spans}")
        return max(turn["at"] for turn in turns) - began, 100 * busy


def backlog(place):
    (one, _), (three, busy) = time_backlog(place, 1), time_backlog(place, 3)
    both = f"{figure(three, 's')} ({one / three:.2f}×)"
    return [
        row(f"{BACKLOG} turns of {TURN_SECONDS} s, cap {CAP}: one worker", one, "s"),
        Row("The same, three workers", "not run", both, "2.7×", one / three >= 2.7),
        row("The cores' load during that", busy, "%"),
    ]


def ready_agents(owner, ingress):
    """Starts four items, and returns their numbers once a comment needs no call to GitHub."""
    numbers = [owner.github.item() for _ in range(4)]
    for number in numbers:
        with ingress.receiver() as receiver:
            github.send(receiver, owner.github.commented(number, "the-loop start"))
    await_turns([owner], len(numbers))
    for number in numbers:
        path = f"/repos/{github.REPO}/issues/{number}/comments"
        wait_for("the status comment", lambda path=path: len(owner.github.call("GET", path)) > 1)
        # That had no webhook, and the next comment has to fetch it.
        time_comment(owner, number, f"Untimed {number}.", ingress)
    owner.github.control("settings", latency_ms=GITHUB_DELAY_MS)
    return numbers


def latency(place):
    with Install(place, "ours") as alone, cluster(place) as it:
        give_checkouts(alone)
        alone.start()
        alone.await_cycle()
        ways = [(alone, alone), (it.member("owner"), it.ingress)]
        ways = [(owner, ingress, ready_agents(owner, ingress), []) for owner, ingress in ways]
        # In turns, so that both meet the same machine.
        for n in range(TIMED_COMMENTS):
            for owner, ingress, numbers, times in ways:
                _, submitted = time_comment(owner, numbers[n % 4], f"Remark {n}.", ingress)
                times.append(submitted)
    without, within = (times for *_, times in ways)
    return [
        row("Webhook to prompt without a cluster, median", median(without), "ms"),
        row("The same, p99", p99(without), "ms"),
        row("With ingress and owner on two members, median", median(within), "ms"),
        row("The same, p99", p99(within), "ms"),
        at_most("What a cluster adds", "ms", None, median(within) - median(without), 50),
    ]


class Meter:
    """Counts at the servers, and at a worker that owns nothing and so only mirrors the others."""

    def __init__(self, servers, bystander):
        self.servers = servers
        self.pid = int((bystander.root / "local/cluster.pid").read_text())

    def read(self):
        written = {name: state["last_seq"] for name, state in self.servers.streams().items()}
        traffic = self.servers.traffic()
        own = [(sent, received) for name, sent, received in traffic if name.endswith("bystander")]
        return Counter(
            seconds=time.monotonic(),
            leases=written.pop(LEASES),
            records=written[RECORDS],
            writes=sum(written.values()),
            all_sent=sum(sent for _, sent, _ in traffic),
            sent=sum(sent for sent, _ in own),
            received=sum(received for _, received in own),
            cpu=cpu_seconds([self.pid]),
        )

    def await_quiet(self):
        def is_quiet():
            before = self.read()["writes"]
            time.sleep(QUIET_SECONDS)
            return self.read()["writes"] == before

        wait_for("the writes to end", is_quiet)

    @contextmanager
    def cost(self, idle=None):
        """Gives counts that are filled in at the block's end, less what idling takes as long."""
        spent, before = Counter(), self.read()
        yield spent
        if idle:
            self.await_quiet()
        spent.update(self.read())
        spent.subtract(before)
        if idle:
            share = spent["seconds"] / idle["seconds"]
            spent.subtract({name: count * share for name, count in idle.items()})

    def record_size(self):
        state = self.servers.streams()[RECORDS]
        return state["bytes"] // state["messages"]


def cost_rows(what, spent, count):
    return [
        row(f"{what}: writes to NATS", spent["writes"] / count),
        row(f"{what}: sent to NATS", spent["all_sent"] / count / 1024, "KiB"),
        row(f"{what}: received by each other worker", spent["received"] / count / 1024, "KiB"),
    ]


def costs(place):
    with cluster(place) as it:
        site, owner = it.github, it.member("owner")
        site.control("repo", name="octo/other")
        bystander = it.member("bystander", repositories=["octo/other"], hosted=False)
        meter, members = Meter(it.servers, bystander), 3
        it.send_every_webhook()
        with meter.cost() as idle:
            time.sleep(IDLE_SECONDS)
        memory = kibibytes(meter.pid, "Pss") / 1024

        with meter.cost(idle) as lives:
            numbers = [site.item() for _ in range(COSTED_ITEMS)]
            for number in numbers:
                site.comment(number, "the-loop start")
            await_turns([owner], COSTED_ITEMS)
        with meter.cost(idle) as comments:
            for n in range(COSTED_COMMENTS):
                site.comment(numbers[n % COSTED_ITEMS], f"Remark {n}.")
                await_turns([owner], COSTED_ITEMS + n + 1)
        size = meter.record_size()
        with meter.cost(idle) as endings:
            for number in numbers:
                site.call("PATCH", f"/repos/{github.REPO}/issues/{number}", state="closed")
            agents = [Path(f"/proc/{start['pid']}") for start in owner.logged("start")]
            wait_for("the agents to end", lambda: not any(map(Path.exists, agents)))
        lives.update(endings)
        closed_size = meter.record_size()
        flood = it.servers.writes_a_second(size, WORKERS_TO_PLAN_FOR)

    minutes, each = idle["seconds"] / 60, COSTED_COMMENTS // COSTED_ITEMS
    idle_writes = (idle["leases"] + idle["writes"]) / members / minutes
    servers_bear = flood / (comments["writes"] / COSTED_COMMENTS)
    return [
        *cost_rows("An item's start, one turn and close", lives, COSTED_ITEMS),
        *cost_rows("A comment and its turn", comments, COSTED_COMMENTS),
        row("An idle worker, a minute: writes to NATS", idle_writes),
        row("An idle worker, a minute: sent to NATS", idle["sent"] / minutes / 1024, "KiB"),
        row(f"The same: received, among {members}", idle["received"] / minutes / 1024, "KiB"),
        row(f"An item's record after {each} comments", size / 1024, "KiB"),
        row("The same, once it is closed", closed_size / 1024, "KiB"),
        row(f"Records a second on three servers ({it.servers})", flood),
        row("The cluster daemon: idle CPU", 100 * idle["cpu"] / idle["seconds"], "%"),
        row("The cluster daemon: idle memory (PSS)", memory, "MiB"),
        row("Its CPU for each record mirrored", 1000 * comments["cpu"] / comments["records"], "ms"),
        row("Comments a second that would fill the servers", servers_bear),
        row("Those that would fill a core on every member", COSTED_COMMENTS / comments["cpu"]),
    ]


def run(place):
    return [*backlog(place), *latency(place), *costs(place)]
