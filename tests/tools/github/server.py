"""HTTP: authentication, ETags, faults and the charge for each request."""

import hashlib
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl, urlsplit

import app_pages
import apps
import branches
import checks  # noqa: F401 (importing registers the routes)
import control
import graphql  # noqa: F401
from hooks import Hooks
from routing import Refusal, Reply, Request, answer
from state import Site
from traffic import Traffic

READS = ("/graphql", "/markdown")  # posted, but no change


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, token, login):
        super().__init__(("127.0.0.1", 0), Handler)
        self.token, self.login = token, login
        self.site = Site(f"http://127.0.0.1:{self.server_address[1]}", Hooks())
        self.site.apps = apps.Apps()
        self.traffic = Traffic()
        self.lock = threading.Lock()
        self.history = []

    def carry_out(self, request):
        branches.notice_pushes(self.site)
        reply = attempt(lambda: answer(request))
        is_change = request.method != "GET" and request.path not in READS and reply.status < 300
        if is_change and request.login:
            self.note(request.login, request.method, request.path, request.body)
        return reply

    def note(self, login, method, path, body):
        change = {"login": login, "method": method, "path": path, "body": body}
        self.history.append({"at": int(self.site.seconds())} | change)

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's version also makes a DNS query

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # tests kill clients on purpose
            super().handle_error(request, client_address)


def encoded(reply):
    if reply.status in (204, 302, 304):
        return b""
    if isinstance(reply.body, bytes):
        return reply.body
    is_text = isinstance(reply.body, str) and "Content-Type" not in reply.headers
    reply.headers.setdefault("Content-Type", "text/plain" if is_text else "application/json")
    return (reply.body if is_text else json.dumps(reply.body)).encode()


def attempt(work):
    try:
        return work()
    except Refusal as refusal:
        return refusal.reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # one write for headers and body

    def log_message(self, *_):
        pass

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.site.seconds())

    def read_request(self):
        url = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        prefix = "/api/v3" if url.path.startswith("/api/v3/") else ""
        path = "/graphql" if url.path == "/api/graphql" else url.path.removeprefix(prefix)
        if prefix and path == "/graphql":
            path = url.path  # Enterprise has no GraphQL under /api/v3
        body = dict(parse_qsl(raw.decode())) if app_pages.is_page(path) else json.loads(raw or "{}")
        query, token = dict(parse_qsl(url.query)), self.headers.get("Authorization", "")
        token = token.partition(" ")[2]
        return Request(self.server.site, self.command, path, prefix, query, body, token)

    def serve(self):
        request, server = self.read_request(), self.server
        token, is_open = request.token, app_pages.is_page(request.path)
        if request.path.startswith("/_control/"):
            verb = control.VERBS[request.path.removeprefix("/_control/")]
            json_type = {"Content-Type": "application/json"}
            with server.lock:
                reply = attempt(lambda: Reply(verb(server, **request.body), 200, json_type))
                body = encoded(reply)
        elif token.startswith("person:") or request.path.startswith("/_blob/") or is_open:
            request.login = token.removeprefix("person:")
            with server.lock:
                reply = server.carry_out(request)
            body = encoded(reply)
        else:
            return self.serve_product(request, token)
        self.send(reply, body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def serve_product(self, request, token):
        traffic = self.server.traffic
        entry = {"method": self.command, "path": self.path, "status": 0, "charged": False}
        with self.server.lock:
            fault = traffic.take_fault(self.command, self.path)
            traffic.log.append(entry)
            if fault.get("hang_up") != "before":
                reply = attempt(lambda: self.charged_answer(request, token, fault, entry))
                reply.headers |= traffic.quota_headers(request.path)
                entry["status"] = reply.status
        time.sleep(traffic.latency + fault.get("delay_ms", 0) / 1000)
        if "hang_up" in fault:
            self.close_connection = True
        else:
            self.send(reply, encoded(reply))

    def charged_answer(self, request, token, fault, entry):
        server = self.server
        if "status" in fault:
            phrase = self.responses[fault["status"]][0]
            raise Refusal(fault["status"], fault.get("message", phrase))
        if apps.is_apps_own(request.path):
            request.login = ""
        elif token.startswith("ghs_"):
            request.login = apps.admit(request)
        elif token == server.token:
            request.login = server.login
        else:
            raise Refusal(401, "Bad credentials" if token else "Requires authentication")
        if not self.headers.get("User-Agent"):
            raise Refusal(403, "Request forbidden: a User-Agent header is required")
        server.traffic.admit()
        reply = server.carry_out(request)
        if self.command == "GET" and reply.status == 200:
            # An ETag covers one page's body and nothing else, not even its Link header.
            tag = reply.headers["ETag"] = f'W/"{hashlib.sha1(encoded(reply)).hexdigest()}"'
            if self.headers.get("If-None-Match") == tag:
                return Reply(status=304, headers={"ETag": tag})
        server.traffic.remaining -= 1
        entry["charged"] = True
        return reply

    def send(self, reply, body):
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
