"""Checks the local GitHub against GitHub's OpenAPI description.

Usage: conformance.py api.github.com.json, with the tests' Python

Every route must exist there, and is called at least once. Each answer must have a documented
status, and each field in it a documented name and type. Fields may be left out.
"""

import http.client
import json
import sys
import threading
import time
from collections import ChainMap
from urllib.parse import parse_qsl, urlsplit

import jwt
from routing import ROUTES
from server import Server

TYPES = {"string": str, "integer": int, "number": (int, float), "boolean": bool}
TYPES |= {"array": list, "object": dict}
TOP_LEVEL = ("/user/", "/users/", "/app/", "/app-manifests/")


class Description:
    def __init__(self, path):
        with open(path, encoding="utf-8") as file:
            self.root = json.load(file)

    def resolve(self, node):
        while "$ref" in node:
            parts, node = node["$ref"].split("/")[1:], self.root
            for part in parts:
                node = node[part]
        return node

    def faults(self, value, schema, where):
        schema = self.resolve(schema)
        if value is None and schema.get("nullable"):
            return []
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            return min((self.faults(value, choice, where) for choice in choices), key=len)
        if "allOf" in schema:
            parts = [self.resolve(part).get("properties", {}) for part in schema["allOf"]]
            schema = {"type": "object", "properties": dict(ChainMap(*parts))}
        if not isinstance(value, TYPES[schema["type"]]):
            return [f"{where}: {value!r} is not of type {schema['type']}"]
        if "enum" in schema and value not in schema["enum"]:
            return [f"{where}: {value!r} is not one of {schema['enum']}"]
        found = []
        if isinstance(value, list):
            for row in value:
                found += self.faults(row, schema["items"], f"{where}[]")
        if isinstance(value, dict):
            for key, field in value.items():
                if key in schema.get("properties", {}):
                    found += self.faults(field, schema["properties"][key], f"{where}.{key}")
                elif isinstance(others := schema.get("additionalProperties"), dict):
                    found += self.faults(field, others, f"{where}.{key}")
                else:
                    found.append(f"{where}.{key}: no such field")
        return found


class Checker:
    def __init__(self, description, server):
        self.description = description
        self.connection = http.client.HTTPConnection(*server.server_address)
        self.uncalled = {
            (m, t) for m, t, _, _ in ROUTES if f"{t}/".startswith(("/repos", *TOP_LEVEL))
        }
        self.faults = []
        self.token = "person:a"

    def __call__(self, method, path, **body):
        path = path if f"{path}/".startswith(TOP_LEVEL) else f"/repos/octo/app{path}"
        self.connection.request(
            method,
            path,
            json.dumps(body),
            {"Authorization": f"Bearer {self.token}", "User-Agent": "a"},
        )
        response = self.connection.getresponse()
        value = json.loads(response.read() or "null")
        url = urlsplit(path)
        template = next(t for m, t, p, _ in ROUTES if m == method and p.fullmatch(url.path))
        self.uncalled.discard((method, template))
        self.faults += self.judge(method, template, url.query, response.status, value)
        return value

    def judge(self, method, template, query, status, value):
        where, resolve = f"{method} {template}", self.description.resolve
        operation = self.description.root["paths"].get(template, {}).get(method.lower())
        if operation is None:
            return [f"{where}: no such route"]
        if status >= 400 or str(status) not in operation["responses"]:
            return [f"{where}: answered {status}"]
        known = {resolve(row)["name"] for row in operation.get("parameters", [])}
        found = [f"{where}: no parameter {key}" for key, _ in parse_qsl(query) if key not in known]
        content = resolve(operation["responses"][str(status)]).get("content")
        if content is None:
            return found + ([f"{where}: has a body"] if value is not None else [])
        if value in ([], None):
            return [f"{where}: nothing to check"]
        return found + self.description.faults(value, content["application/json"]["schema"], where)


def walk_issues(call):
    call("GET", "/user")
    call("GET", "")
    call("POST", "/labels", name="bug", color="ff0000")
    call("GET", "/labels/bug")
    call("POST", "/issues", title="One", body="Text", labels=["bug"])
    call("POST", "/issues/1/labels", labels=["extra"])
    call("DELETE", "/issues/1/labels/extra")
    comment = f"/issues/comments/{call('POST', '/issues/1/comments', body='Hi')['id']}"
    call("PATCH", comment, body="Hello")
    call("GET", comment)
    call("GET", "/issues/1/comments?since=2020-01-01T00:00:00Z&per_page=100")
    call("GET", "/issues/comments?sort=created&direction=desc&per_page=50")
    for target in ("/issues/1", comment):
        call("POST", f"{target}/reactions", content="eyes")
        call("GET", f"{target}/reactions")
    call("DELETE", comment)
    call("PATCH", "/issues/1", state="closed", state_reason="not_planned")
    call("PATCH", "/issues/1", state="open")


def walk_pulls(call):
    sha = call("POST", "/pulls", title="Two", body="Fixes #1", head="b", base="main")["head"]["sha"]
    inline = [{"path": "a.rs", "line": 3, "body": "Why?"}]
    review = f"/pulls/2/reviews/{call('POST', '/pulls/2/reviews', comments=inline)['id']}"
    call("POST", f"{review}/events", event="REQUEST_CHANGES", body="See inline")
    call("PUT", f"{review}/dismissals", message="Outdated")
    call("GET", review)
    first = call("GET", f"{review}/comments?per_page=100")[0]["id"]
    call("POST", f"/pulls/2/comments/{first}/replies", body="Because")
    call("POST", f"/pulls/comments/{first}/reactions", content="eyes")
    run = call("POST", "/check-runs", name="test", head_sha=sha, conclusion="failure")
    call("POST", f"/statuses/{sha}", context="lint", state="error")
    workflow = call("GET", f"/actions/runs?head_sha={sha}&per_page=100")["workflow_runs"][0]
    for path in (
        "/pulls?state=open&head=octo:b",
        "/git/ref/heads/main",
        "/activity?ref=refs/heads/b&per_page=1",
        "/pulls/2/reviews?per_page=100",
        "/pulls/2/comments?per_page=100",
        "/pulls/comments?sort=updated&direction=desc&per_page=50",
        f"/pulls/comments/{first}/reactions",
        f"/commits/{sha}/check-runs?per_page=100",
        f"/commits/{sha}/status?per_page=100",
        f"/actions/runs/{workflow['id']}/jobs?per_page=100",
        f"/actions/jobs/{run['id']}/logs",
    ):
        call("GET", path)
    call("POST", f"/actions/runs/{workflow['id']}/rerun-failed-jobs")
    call("PATCH", "/pulls/2", base="next")
    call("PUT", "/pulls/2/merge", sha=sha, merge_method="squash")
    call("GET", "/pulls/2")
    call("GET", "/issues/1")
    call("GET", "/issues?state=all&sort=updated&direction=desc&labels=bug&per_page=50")
    call("GET", "/issues?state=all")
    call("GET", "/issues/events?per_page=50")
    call("GET", "/issues/1/events?per_page=100")


def walk_dependencies(call):
    blocker = call("POST", "/issues", title="Three")["id"]
    call("POST", "/issues/1/dependencies/blocked_by", issue_id=blocker)
    call("GET", "/issues/1/dependencies/blocked_by?per_page=100")
    call("DELETE", f"/issues/1/dependencies/blocked_by/{blocker}")


def walk_apps(call, site):
    app = site.apps.codes["code"] = site.apps.add("Mine", "octo", {"pull_requests": "write"}, False)
    site.apps.install(app, site.repo("octo/app"))
    call.token = ""
    call("GET", "/users/octo")
    made, now = call("POST", "/app-manifests/code/conversions"), int(time.time())
    claims = {"iss": str(made["id"]), "iat": now - 60, "exp": now + 540}
    call.token = jwt.encode(claims, made["pem"], "RS256")
    call("GET", "/app")
    installation = call("GET", "/installation")["id"]
    call("POST", f"/app/installations/{installation}/access_tokens", repositories=["app"])


def main():
    server = Server("unused", "unused")
    server.site.add_repo("octo/app")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    checker = Checker(Description(sys.argv[1]), server)
    walk_issues(checker)
    walk_pulls(checker)
    walk_dependencies(checker)
    walk_apps(checker, server.site)
    faults = checker.faults + [f"{m} {t}: never called" for m, t in checker.uncalled]
    print("\n".join(sorted(set(faults))) or "every route conforms")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
