"""Socket Mode: RFC 6455 framing, and envelopes that go to any one connection until acked."""

import base64
import contextlib
import hashlib
import itertools
import json
import socket
import struct
import threading
import time
import uuid

TEXT, CLOSE, PING, PONG = 0x1, 0x8, 0x9, 0xA
HANDSHAKE_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
MOST_CONNECTIONS = 10
PING_SECONDS = 10
ACK_SECONDS = 3
RETRY_SECONDS = [0, 60, 300]


def later(seconds, function, *arguments):
    timer = threading.Timer(seconds, function, arguments)
    timer.daemon = True
    timer.start()


class Hub:
    def __init__(self, lock):
        self.lock = lock
        self.tickets = set()
        self.connections = []
        self.turns = itertools.count()
        self.envelopes = []
        # How many were open just before each one was added.
        self.openings = []
        self.pings = 0

    def offer(self, kind, payload, attempt=0):
        """With no connection an envelope is lost, the worst that Slack may do."""
        with self.lock:
            if not self.connections:
                return
            id = str(uuid.uuid4())
            envelope = {"envelope_id": id, "type": kind, "payload": json.loads(json.dumps(payload))}
            envelope["accepts_response_payload"] = kind == "slash_commands"
            if kind == "events_api":
                envelope.update(retry_attempt=attempt, retry_reason="timeout" if attempt else "")
            record = {"envelope": envelope, "sent": time.monotonic(), "ack_seconds": None}
            self.envelopes.append(record)
            self.choose(payload).send_json(envelope)
            if kind == "events_api" and attempt < len(RETRY_SECONDS):
                later(ACK_SECONDS, self.retry_unless_acked, record, attempt)

    def choose(self, payload):
        """New messages take turns, so that other events can't line them all up on one side."""
        is_change = payload.get("event", {}).get("hidden")
        return self.connections[0 if is_change else next(self.turns) % len(self.connections)]

    def retry_unless_acked(self, record, attempt):
        if record["ack_seconds"] is None:
            payload = record["envelope"]["payload"]
            later(RETRY_SECONDS[attempt], self.offer, "events_api", payload, attempt + 1)

    def acknowledge(self, id):
        for record in self.envelopes:
            if record["envelope"]["envelope_id"] == id:
                record["ack_seconds"] = time.monotonic() - record["sent"]


class Connection:
    def __init__(self, hub, handler):
        self.hub, self.handler = hub, handler
        # Half-open: TCP stays up, and nothing crosses it in either direction.
        self.is_frozen = False

    def serve(self):
        self.shake_hands()
        with self.hub.lock:
            count = len(self.hub.connections)
            if count >= MOST_CONNECTIONS:
                return self.disconnect("too_many_websockets")
            self.hub.openings.append(count)
            self.hub.connections.append(self)
            info = {"host": "local", "approximate_connection_time": 18060}
            self.send_json({"type": "hello", "num_connections": count + 1, "debug_info": info})
        later(PING_SECONDS, self.ping)
        try:
            while self.take(*self.read_frame()):
                pass
        except (OSError, struct.error):
            pass  # The client is gone.
        finally:
            self.close()

    def shake_hands(self):
        key = self.handler.headers["Sec-WebSocket-Key"] + HANDSHAKE_GUID
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.handler.send_response(101)
        self.handler.send_header("Upgrade", "websocket")
        self.handler.send_header("Connection", "Upgrade")
        self.handler.send_header("Sec-WebSocket-Accept", accept)
        self.handler.end_headers()

    def read_frame(self):
        read = self.handler.rfile.read
        first, second = struct.unpack("BB", read(2))
        if not second & 0x80:
            raise ConnectionError("a client must mask its frames")
        length = second & 0x7F
        if length >= 126:
            (length,) = struct.unpack(*((">H", read(2)) if length == 126 else (">Q", read(8))))
        mask = itertools.cycle(read(4))
        return first & 0x0F, bytes(byte ^ next(mask) for byte in read(length))

    def take(self, opcode, data):
        with self.hub.lock:
            if self.is_frozen:
                return True
            if opcode == PING:
                self.hub.pings += 1
                self.send(PONG, data)
            elif opcode == TEXT:
                self.hub.acknowledge(json.loads(data)["envelope_id"])
            elif opcode == CLOSE:
                self.send(CLOSE, data)
            return opcode != CLOSE

    def ping(self):
        with self.hub.lock:
            if self in self.hub.connections:
                self.send(PING, b"Ping from local")
                later(PING_SECONDS, self.ping)

    def disconnect(self, reason):
        self.send_json({"type": "disconnect", "reason": reason, "debug_info": {"host": "local"}})

    def send_json(self, value):
        self.send(TEXT, json.dumps(value).encode())

    def send(self, opcode, data):
        if self.is_frozen:
            return
        if len(data) < 126:
            header = struct.pack("BB", 0x80 | opcode, len(data))
        elif len(data) < 1 << 16:
            header = struct.pack(">BBH", 0x80 | opcode, 126, len(data))
        else:
            header = struct.pack(">BBQ", 0x80 | opcode, 127, len(data))
        with contextlib.suppress(OSError):
            self.handler.connection.sendall(header + data)

    def close(self):
        with self.hub.lock, contextlib.suppress(OSError):
            if self in self.hub.connections:
                self.hub.connections.remove(self)
            self.handler.connection.shutdown(socket.SHUT_RDWR)
