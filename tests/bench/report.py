"""The figures as Markdown, each with its goal and whether that holds."""

import math
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    python: str
    ours: str
    goal: str = ""
    holds: bool | None = None


def p99(times):
    return sorted(times)[math.ceil(0.99 * len(times)) - 1]


def figure(value, unit):
    if value is None:
        return "not run"
    digits = 0 if value >= 100 or isinstance(value, int) else 1 if value >= 1 else 2
    return f"{value:,.{digits}f} {unit}".strip()


def compared(measure, unit, python, ours, goal=None, more_is_better=False):
    """A row whose goal, if any, is to be that many times better."""
    ratio = ours / python if more_is_better else python / ours
    figures = figure(python, unit), f"{figure(ours, unit)} ({ratio:.1f}×)"
    return Row(measure, *figures, *((f"{goal}×", ratio >= goal) if goal else ()))


def at_most(measure, unit, python, ours, limit, goal=None):
    goal = goal or f"at most {figure(limit, unit)}"
    return Row(measure, figure(python, unit), figure(ours, unit), goal, ours <= limit)


def markdown(head, rows):
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])


def table(rows):
    verdicts = {True: "yes", False: "**no**", None: ""}
    head = ("Measure", "Python release", "This release", "Goal", "Holds")
    return markdown(head, [(*row[:-1], verdicts[row.holds]) for row in rows])


def machine(scratch):
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    system = os.uname()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    disk = subprocess.check_output(["findmnt", "-no", "FSTYPE", "-T", scratch], text=True).strip()
    return (
        f"{os.cpu_count()} cores of {named[1] if named else system.machine}, {memory:.0f} GiB, "
        f"{disk}, Linux {system.release}; load average {os.getloadavg()[0]:.1f} at the start"
    )
