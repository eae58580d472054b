"""A loaded machine beside an unloaded one, and a comment to every agent."""

from statistics import median

import local_github as github
from crowd import QUEUED, watch
from history import write_log
from idle import finished_item, index_size
from install import Install, wait_for
from report import Row, at_most, figure, p99
from traffic import time_comment

AGENTS = 200
FINISHED = 10_000
EVENTS = 100_000
COMMENTS = 200
TIMED_AGENTS = 4
BROADCASTS = 5
# Long enough to hold every recurring chore.
IDLE_SECONDS = 60
# Its one place is taken, so its items queue while those of the other repository take turns.
CROWDED = "octo/crowded"


def start_agents(install, count):
    """Returns the numbers of their items."""
    repositories = [github.REPO, {"name": CROWDED, "maxSessions": 1}]
    install.github.control("repo", name=CROWDED)
    install.configure(repositories, reactions=False, cap=AGENTS)
    with install.config() as config:
        # They leave one a second, so the machine would not rest for twenty minutes.
        config["routing"]["announce"]["enabled"] = False
        # A nudge is a turn, and these agents rest with nothing to show.
        config["routing"]["limits"] = {"nudgeAfterSeconds": 86_400}
    return [start["issue"]["number"] for start in install.start_with_idle_agents(count)]


def load(install):
    """Returns the numbers of the items whose agents are idle, which are all but one."""
    numbers = start_agents(install, AGENTS - 1)
    install.run("the-loop", "stop")
    write_log(install, EVENTS)
    for number in range(FINISHED):
        finished_item(install, 1_000_000 + number)
    install.start()
    wait_for("the index", lambda: index_size(install) >= FINISHED, pause=0.5)
    for _ in range(1 + QUEUED):
        number = install.github.item(CROWDED)
        start = install.github.commented(number, "the-loop start [agent:hold all]", CROWDED)
        with install.receiver() as receiver:
            github.send(receiver, start)
    unsettled = "SELECT count(*) FROM inbox WHERE state NOT IN ('done', 'waiting')"
    waiting = "SELECT count(*) FROM inbox WHERE state = 'waiting'"
    wait_for(
        f"{QUEUED} items to wait",
        lambda: (install.ask_inbox(unsettled), install.ask_inbox(waiting)) == (0, QUEUED),
        pause=1,
        patience=900,
    )
    # Listing them is the last thing that their arrival causes.
    wait_for("the index", lambda: index_size(install) == FINISHED + AGENTS + QUEUED, pause=0.5)
    return numbers


def broadcast(install, numbers, text):
    """The milliseconds from the first webhook until each of these agents has its comment."""
    payloads = [install.github.commented(number, text) for number in numbers]
    turns = len(install.logged("turn"))
    with install.receiver() as receiver:
        sent = [github.send(receiver, payload) for payload in payloads]
    wait_for("all turns", lambda: len(install.logged("turn")) == turns + len(numbers), pause=0.2)
    prompts = [prompt for prompt in install.logged("prompt") if text in prompt["text"]]
    if len({prompt["item"] for prompt in prompts}) != len(numbers):
        raise RuntimeError(f"{len(prompts)} prompts for {len(numbers)} comments")
    install.await_drained()
    return (max(prompt["submitted_at"] for prompt in prompts) - sent[0]) * 1000


def loaded(place):
    with Install(place, "ours") as light, Install(place, "ours") as heavy:
        machines = (light, start_agents(light, TIMED_AGENTS)), (heavy, load(heavy))
        cpu = watch(heavy.service_pid(), IDLE_SECONDS)[0]
        # In turns, so that both meet the same machine. Each item's first comment is not timed.
        times = [
            [time_comment(it, of[n % TIMED_AGENTS], f"Remark {n}.")[1] for it, of in machines]
            for n in range(TIMED_AGENTS + COMMENTS)
        ][TIMED_AGENTS:]
    without, under = zip(*times, strict=True)
    both = (f"{figure(median(it), 'ms')}, {figure(p99(it), 'ms')}" for it in (without, under))
    holds = p99(under) <= 2 * p99(without)
    return [
        Row("Webhook to prompt, unloaded: median, p99", "not run", next(both)),
        Row("The same, loaded", "not run", next(both), "at most twice the p99", holds),
        at_most("Idle CPU, loaded", "%", None, cpu, 1),
    ]


def everyone(place):
    def measure(agents):
        with Install(place, "ours") as install:
            numbers = start_agents(install, agents)
            times = [broadcast(install, numbers, f"Round {n}.") for n in range(1 + BROADCASTS)]
        return median(times[1:])

    few, many = measure(AGENTS // 10), measure(AGENTS)
    name = f"A comment to every agent, {AGENTS // 10} and {AGENTS} agents"
    ours = f"{figure(few, 'ms')}, then {figure(many, 'ms')} ({many / few:.1f}×)"
    return [Row(name, "not run", ours, "at most 10×", many <= 10 * few)]
