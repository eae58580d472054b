"""The local GitHub, and signed webhooks as it would send them."""

import hmac
import http.client
import json
import subprocess
import sys
import time
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[1] / "tools"
TOKEN = "local-github-token"
SECRET = "made-up-webhook-secret"
LABEL = "the-loop: auto-execute"
REPO = "octo/app"
# GitHub's payloads are mostly links, and about 8 KB with them.
LINKS = {f"link{n}_url": f"https://api.github.com/repos/{REPO}/link{n}{{/id}}" for n in range(100)}


class GitHub:
    def __init__(self):
        command = [sys.executable, "-B", TOOLS / "github", "--token", TOKEN]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        self.connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        self.control("quota", remaining=1_000_000, reset_in=3600)
        self.control("repo", name=REPO)

    def close(self):
        self.process.kill()
        self.process.wait()

    def call(self, method, path, /, **fields):
        """Acts as alice, whose requests are neither slowed nor counted."""
        headers = {"Authorization": "Bearer person:alice"}
        self.connection.request(method, path, json.dumps(fields).encode(), headers)
        reply = self.connection.getresponse()
        body = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"the local GitHub answered {path} with {reply.status}: {body}")
        return json.loads(body or "null")

    def control(self, verb, **fields):
        return self.call("POST", f"/_control/{verb}", **fields)

    def item(self, repo=REPO, branch=None):
        """Opens a labelled issue, or a pull request from `branch`, and returns its number."""
        kind, fields = ("pulls", {"head": branch, "base": "main"}) if branch else ("issues", {})
        made = self.call("POST", f"/repos/{repo}/{kind}", title="Work", body="Do it.", **fields)
        self.call("POST", f"/repos/{repo}/issues/{made['number']}/labels", labels=[LABEL])
        return made["number"]

    def comment(self, number, text, repo=REPO):
        return self.call("POST", f"/repos/{repo}/issues/{number}/comments", body=text)

    def commented(self, number, text, repo=REPO):
        """Comments, and returns the webhook's payload."""
        comment = self.comment(number, text, repo)
        return {
            "action": "created",
            "issue": self.call("GET", f"/repos/{repo}/issues/{number}"),
            "comment": comment,
            "repository": self.call("GET", f"/repos/{repo}") | LINKS,
            "sender": comment["user"],
        }

    def labelled(self, number):
        """The payload of the webhook for the label that `item` gave it."""
        issue = self.call("GET", f"/repos/{REPO}/issues/{number}")
        return {
            "action": "labeled",
            "issue": issue,
            "label": issue["labels"][0],
            "repository": self.call("GET", f"/repos/{REPO}") | LINKS,
            "sender": issue["user"],
        }


def variant(payload, comment_id, text, **issue):
    """The payload of another comment, which only the webhook knows of."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    comment = {"id": comment_id, "node_id": f"IC_{comment_id}", "body": text, "created_at": now}
    return payload | {"issue": payload["issue"] | issue, "comment": payload["comment"] | comment}


def signature(body):
    return "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()


def send(connection, payload):
    """Delivers a comment's webhook, and returns when its first byte was sent."""
    return post(connection, json.dumps(payload).encode(), payload["comment"]["id"])


def post(connection, body, name, expected=202, event="issue_comment"):
    kind = "json" if body.startswith(b"{") else "x-www-form-urlencoded"
    headers = {
        "Content-Type": f"application/{kind}",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": f"delivery-{name}",
        "X-Hub-Signature-256": signature(body),
    }
    began = time.time()
    connection.request("POST", "/gh-webhook", body, headers)
    reply = connection.getresponse()
    answer = reply.read()
    if reply.status != expected:
        raise RuntimeError(f"the receiver answered {reply.status}: {answer}")
    return began
