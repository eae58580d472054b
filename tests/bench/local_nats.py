"""Three real NATS servers, what their monitoring endpoints count, and how fast they write."""

import itertools
import json
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from install import wait_for

# The benchmark has a network namespace to itself, and the kernel hands out higher ports.
PORTS = itertools.count(24_000)
CONFIG = """\
server_name: nats-{port}
listen: 127.0.0.1:{port}
http: 127.0.0.1:{monitor}
jetstream {{ store_dir: "{store}", {sync} }}
cluster {{ name: bench, listen: 127.0.0.1:{route}, routes: {routes} }}
"""


class Servers:
    def __init__(self, place):
        said = subprocess.check_output([place.nats, "--version"], text=True)
        self.version = re.search(r"\d+\.\d+\.\d+", said)[0]
        self.syncs = [*map(int, self.version.split("."))] >= [2, 10]
        self.ports, self.monitors, route_ports = ([next(PORTS) for _ in range(3)] for _ in range(3))
        self.urls = [f"nats://127.0.0.1:{port}" for port in self.ports]
        routes = json.dumps([f"nats://127.0.0.1:{port}" for port in route_ports])
        sync = "sync_interval: always" if self.syncs else ""
        self.processes = []
        for port, monitor, route in zip(self.ports, self.monitors, route_ports, strict=True):
            store = Path(tempfile.mkdtemp(dir=place.scratch))
            own = {"port": port, "monitor": monitor, "route": route, "store": store}
            (store / "nats.conf").write_text(CONFIG.format(routes=routes, sync=sync, **own))
            command = [place.nats, "--config", store / "nats.conf", "--log", store / "nats.log"]
            self.processes.append(subprocess.Popen(command))

    def __enter__(self):
        wait_for("NATS to have a leader", self.has_leader, pause=0.05)
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def __str__(self):
        return f"NATS {self.version}, {'with' if self.syncs else 'without'} a flush for each write"

    def pages(self, path):
        for port in self.monitors:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}", timeout=10) as page:
                yield json.load(page)

    def has_leader(self):
        with suppress(OSError):
            return all(page.get("meta_cluster", {}).get("leader") for page in self.pages("jsz"))
        return False

    def streams(self):
        """Each stream's state by its name, from the replica that is furthest."""
        found = [
            stream
            for page in self.pages("jsz?accounts=true&streams=true")
            for account in page.get("account_details", [])
            for stream in account.get("stream_detail", [])
        ]
        found.sort(key=lambda stream: stream["state"]["last_seq"])
        return {stream["name"]: stream["state"] for stream in found}

    def traffic(self):
        """The bytes that each open connection has sent and received, under its client's name."""
        clients = [client for page in self.pages("connz") for client in page["connections"]]
        return [(it.get("name", ""), it["in_bytes"], it["out_bytes"]) for it in clients]

    def writes_a_second(self, size, writers, seconds=5):
        """Each writer replaces a key of its own by compare-and-set, as a worker saves a record."""
        with socket.create_connection(("127.0.0.1", self.ports[0]), timeout=30) as connection:
            client = Client(connection)
            stream = {"name": "flood", "subjects": ["flood.*"], "max_msgs_per_subject": 1}
            client.send("$JS.API.STREAM.CREATE.flood", 0, json.dumps(stream | {"num_replicas": 3}))
            client.answer()

            def write(writer, revision):
                expected = f"Nats-Expected-Last-Subject-Sequence: {revision}\r\n"
                client.send(f"flood.{writer}", writer, "x" * size, expected)

            began, written = time.monotonic(), 0
            for writer in range(writers):
                write(writer, 0)
            while time.monotonic() < began + seconds:
                writer, stored = client.answer()
                write(writer, stored["seq"])
                written += 1
            return written / (time.monotonic() - began)


class Client:
    """As much of NATS's protocol as a request needs. Its answer comes back with its number."""

    def __init__(self, connection):
        self.connection, self.reader = connection, connection.makefile("rb")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader.readline()
        connection.sendall(b'CONNECT {"verbose": false, "headers": true}\r\nSUB answer.* 1\r\n')

    def send(self, subject, number, body, headers=""):
        head = f"NATS/1.0\r\n{headers}\r\n"
        line = f"HPUB {subject} answer.{number} {len(head)} {len(head) + len(body)}"
        self.connection.sendall(f"{line}\r\n{head}{body}\r\n".encode())

    def answer(self):
        while (words := self.reader.readline().split())[0] in (b"PING", b"INFO"):
            self.connection.sendall(b"PONG\r\n")
        if words[0] != b"MSG":
            raise RuntimeError(f"NATS said {b' '.join(words)}")
        answer = json.loads(self.reader.read(int(words[-1]) + 2))
        if "error" in answer:
            raise RuntimeError(f"NATS refused a write: {answer}")
        return int(words[1].removeprefix(b"answer.")), answer
