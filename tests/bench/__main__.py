"""Measures this release beside the Python one, and prints the table of docs/performance.md.

Run it with `make bench` or `make soak`. It moves itself into network and PID namespaces of its
own, so it reaches only loopback, and all that it starts ends with it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cluster
import confinement
import crowd
import fleet
import history
import idle
import report
import soak
import traffic
from install import Place

MEASURES = {
    "status": idle.status,
    "start": idle.start,
    "memory": idle.memory,
    "webhooks": traffic.webhooks,
    "latency": traffic.latency,
    "poll": idle.poll,
    "queue": crowd.queue,
    "sandbox": confinement.sandbox,
    "events": history.events,
    "transcripts": history.transcripts,
    "payload": history.payload,
    "waiting": history.waiting,
    "cluster": cluster.run,
    "loaded": fleet.loaded,
    "everyone": fleet.everyone,
    "launch": confinement.launch,
}
OURS_ALONE = {"soak", *MEASURES} - {"status", "start", "memory", "webhooks", "latency", "poll"}
# The shell stays as PID 1, and reaps the daemons that detach.
INIT = 'ip link set lo up && "$@"; exit $?'


def enter_namespaces():
    unshare = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    # /tmp is often in memory, where a flush costs nothing.
    with tempfile.TemporaryDirectory(prefix="the-loop-", dir="/var/tmp") as scratch:
        again = [sys.executable, "-B", *sys.argv, "--scratch", scratch]
        environment = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
        command = [*unshare, "sh", "-c", INIT, "init", *again]
        return subprocess.run(command, env=environment, check=False).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="MEASURE", help=", ".join([*MEASURES, "soak"]))
    parser.add_argument("--ours", type=Path, required=True, help="the folder of our binaries")
    parser.add_argument("--python", type=Path, help="the Python release's bin folder")
    parser.add_argument("--nats", type=Path, help="the nats-server program")
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    chosen = set(args.only or MEASURES)
    if args.only != ["soak"] and not chosen <= set(MEASURES):
        parser.error(f"give any of {', '.join(MEASURES)}; or soak alone")
    if not args.python and (compared := chosen - OURS_ALONE):
        parser.error(f"give --python for {', '.join(sorted(compared))}")
    if "cluster" in chosen and not args.nats:
        parser.error("give --nats for cluster")
    if not args.scratch:
        return enter_namespaces()

    programs = (path and path.absolute() for path in (args.ours, args.python, args.nats))
    place = Place(args.scratch, *programs)
    print(report.machine(args.scratch), end="\n\n", flush=True)
    if args.only == ["soak"]:
        return soak.run(place)
    rows = []
    for name in args.only or MEASURES:
        began = time.monotonic()
        rows += MEASURES[name](place)
        print(f"{name}: done in {time.monotonic() - began:.0f} s", file=sys.stderr)
    print(report.table(rows))
    return 0


sys.exit(main())
