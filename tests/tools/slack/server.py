"""Routes HTTP requests to the Web API, the WebSocket, the hooks and the controls."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from control import Control
from methods import Methods, Refusal
from sockets import Connection
from workspace import Workspace


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.workspace = Workspace(f"http://127.0.0.1:{self.server_port}")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # Tests kill their clients.

    def do_POST(self):
        address = urlsplit(self.path)
        kind, _, name = address.path.strip("/").partition("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_json = "json" in self.headers.get("Content-Type", "")
        arguments = json.loads(body or "{}") if is_json else dict(parse_qsl(body))
        arguments.update(parse_qsl(address.query))
        workspace = self.server.workspace
        if kind == "link":
            return self.upgrade(workspace, arguments.get("ticket"))
        with workspace.lock:
            if kind == "api":
                self.call(workspace, name, arguments)
            elif kind == "_control":
                self.answer(200, getattr(Control(workspace), name)(**arguments))
            elif kind == "hook" and workspace.answers_left[name] == 0:
                self.answer(404, {"ok": False, "error": "expired_url"})
            elif kind == "hook" and name not in workspace.faults:
                workspace.answers_left[name] -= 1
                workspace.hooks[name].append(arguments)
                self.answer(200, {"ok": True})
            else:
                self.answer(503 if kind == "hook" else 404, {"ok": False})

    do_GET = do_POST

    def call(self, workspace, method, arguments):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        status, headers = 200, {"X-OAuth-Scopes": ",".join(workspace.scopes)}
        try:
            answer = {"ok": True, **Methods(workspace).call(method, token, arguments)}
        except Refusal as refusal:
            answer = {"ok": False, "error": refusal.error}
            if refusal.retry_after:
                status, headers["Retry-After"] = 429, str(refusal.retry_after)
        workspace.calls.append({"method": method, "error": answer.get("error", "")})
        if answer["ok"] and method in workspace.answers_to_lose:
            workspace.answers_to_lose.remove(method)
            self.close_connection = True
        else:
            self.answer(status, answer, headers)

    def upgrade(self, workspace, ticket):
        self.close_connection = True
        with workspace.lock:
            if ticket not in workspace.hub.tickets:
                return self.answer(401, {"ok": False})
            workspace.hub.tickets.remove(ticket)
        Connection(workspace.hub, self).serve()

    def answer(self, status, value, headers=None):
        body = json.dumps(value).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(body)}
        for name, text in {**usual, **(headers or {})}.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
