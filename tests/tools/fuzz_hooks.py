"""Makes most generated requests name things that exist, and notes which routes answered 200."""

import collections
import json
import os

import schemathesis

KNOWN = json.loads(os.environ["FUZZ_KNOWN"])
WORDS = ("text", "body", "question", "title", "reason", "harnessSessionId")
calls = collections.Counter()


def real_values(path):
    return {
        "ref": KNOWN["pull" if path.startswith("/api/v1/pull-requests") else "item"],
        "workItem": "issue-1" if "/graph" in path else KNOWN["item"],
        "repo": KNOWN["checkout"],
        "repository": "octo/app",
        "name": "other" if path.endswith("/create") else "triage",
        "harness": "claude",
        "daemon": "poller",
        "since": "12h",
        "head": "another-branch",
    }


@schemathesis.hook
def before_call(_context, case, **_options):
    calls[case.method, case.path] += 1
    if calls[case.method, case.path] % 3 == 0:
        return
    fields = case.query if case.method == "GET" else case.body
    if not isinstance(fields, dict):
        return
    fields.pop("instance", None)
    fields.update({name: value for name, value in real_values(case.path).items() if name in fields})
    fields.update({name: "words" for name in WORDS if fields.get(name) == ""})
    if case.path.endswith("/link-pr"):
        fields["pullRequest"] = KNOWN["pull"]


@schemathesis.hook
def after_call(_context, case, response):
    if response.status_code == 200:
        with open(KNOWN["answered"], "a", encoding="utf-8") as answered:
            print(case.method, case.path, file=answered)
