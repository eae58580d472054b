"""Signed webhooks, sent one at a time in order. As on GitHub, a failure is never resent."""

import hashlib
import hmac
import http.client
import json
import queue
import threading
import uuid
from urllib.parse import urlencode, urlsplit

import shapes


class Hooks:
    def __init__(self):
        self.url = None
        self.secret = ""
        self.form = False
        self.mode = "send"  # or "hold", "drop"
        self.deliveries = []
        self.payloads = {}
        self.waiting = queue.SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def emit(self, repo, event, sender, **fields):
        if not self.url:
            return
        who = shapes.user(sender) or {"login": "ghost", "id": 10137, "type": "User"}
        payload = fields | {"repository": shapes.repository(repo), "sender": who}
        said = fields.get("comment") or fields.get("review") or {}
        delivery = {
            "id": str(uuid.uuid4()),
            "event": event,
            "action": fields.get("action"),
            "text": said.get("body"),
            "state": {"hold": "held", "drop": "dropped"}.get(self.mode),
            "status": None,
        }
        self.payloads[delivery["id"]] = (repo.host, json.dumps(payload))
        self.deliveries.append(delivery)
        if self.mode == "send":
            self.send(delivery)

    def send(self, delivery):
        delivery["state"] = "pending"
        self.waiting.put(delivery)

    def _run(self):
        while True:
            delivery = self.waiting.get()
            try:
                delivery["status"] = self._post(delivery)
            except (OSError, http.client.HTTPException):
                delivery["status"] = None
            acknowledged = 200 <= (delivery["status"] or 0) < 300
            delivery["state"] = "acknowledged" if acknowledged else "failed"

    def _post(self, delivery):
        host, payload = self.payloads[delivery["id"]]
        body = (urlencode({"payload": payload}) if self.form else payload).encode()
        digest = hmac.new(self.secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/" + ("x-www-form-urlencoded" if self.form else "json"),
            "X-GitHub-Event": delivery["event"],
            "X-GitHub-Delivery": delivery["id"],
        }
        if self.secret:
            headers["X-Hub-Signature-256"] = f"sha256={digest}"
        if host != "github.com":
            headers["X-GitHub-Enterprise-Host"] = host
        target = urlsplit(self.url)
        connection = http.client.HTTPConnection(target.netloc, timeout=10)
        try:
            connection.request("POST", target.path, body, headers)
            return connection.getresponse().status
        finally:
            connection.close()
