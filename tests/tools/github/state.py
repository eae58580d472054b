"""What the local GitHub remembers."""

import hashlib
import itertools
import re
import time
from types import SimpleNamespace as Row

from routing import Refusal

CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w.-]+/[\w.-]+)?#(\d+)", re.IGNORECASE
)
NOT_PROSE = re.compile(r"<!--.*?-->|```.*?```|`[^`]*`", re.DOTALL)


class Site:
    def __init__(self, url, hooks):
        self.url = url
        self.hooks = hooks
        self.repos = {}  # by lower-cased name, former names included
        self.clock_offset = 0
        self.stopped_at = None
        self.reviews_touch_pulls = True
        self.lists_checks = True  # false while the API lags behind its webhooks
        self.token_headers = {}
        self.uploads = {}
        self._ids = itertools.count(5_000_000_001)  # past 32 bits, as real ids are
        # Apart, since the sample of the previous release replays calls that name the other ids.
        self._run_ids = itertools.count(9_000_000_001)

    def seconds(self):
        return self.stopped_at or time.time() + self.clock_offset

    def now(self, ago=0):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.seconds() - ago))

    def row(self, **fields):
        now = self.now()
        return Row(id=next(self._ids), created_at=now, updated_at=now, **fields)

    def run_row(self, **fields):
        now = self.now()
        return Row(id=next(self._run_ids), created_at=now, updated_at=now, **fields)

    def new_sha(self):
        return hashlib.sha1(str(next(self._ids)).encode()).hexdigest()

    def add_repo(self, name, host="github.com"):
        if name.lower() not in self.repos:
            self.repos[name.lower()] = Repo(self, next(self._ids), name, host)
        return self.repos[name.lower()]

    def repo(self, name):
        return found(self.repos.get(name.lower()))

    def repo_by_id(self, number):
        return by_id(self.repos.values(), number)

    def items(self):
        return [item for repo in set(self.repos.values()) for item in repo.items.values()]

    def remarks(self):
        """Every comment, review and inline comment, by its node id."""
        repos = set(self.repos.values())
        kinds = {
            "IC": [row for repo in repos for row in repo.comments],
            "PRR": [row for item in self.items() if item.pull for row in item.pull.reviews],
            "PRRC": [row for repo in repos for row in repo.inline_comments],
        }
        return {f"{kind}_{row.id}": row for kind, rows in kinds.items() for row in rows}


class Repo:
    def __init__(self, site, number, name, host):
        self.site = site
        self.id = number
        self.name = name
        self.host = host
        self.has_issues = True
        self.has_pull_requests = True
        self.archived = False
        self.may_push = True
        self.issue_templates = []  # the text of each file
        self.items = {}
        self.numbers = itertools.count(1)
        self.labels = {}
        self.comments = []
        self.inline_comments = []
        self.events = []
        self.check_runs = []
        self.workflow_runs = []
        self.statuses = []
        self.git = None
        self.merges = {}  # by base and head, whether they merge
        self.merge_methods = ["merge", "squash", "rebase"]
        self.merge_queue = None  # or the numbers that are in it

    def add_item(self, author, title, body, pull=None):
        item = self.site.row(repo=self, number=next(self.numbers), author=author, pull=pull)
        item.title, item.body, item.labels, item.reactions = title, body, [], []
        item.state, item.state_reason, item.closed_at, item.closed_by = "open", None, None, None
        item.comment_count, item.deleted, item.edits = 0, False, {"title": [], "body": []}
        item.moved_to = None
        item.blocked_by, item.blocking = [], []
        self.items[item.number] = item
        return item

    def item(self, number):
        item = found(self.items.get(int(number)))
        if moved := item.moved_to:
            place = f"{self.site.url}/repositories/{moved.repo.id}/issues/{moved.number}"
            raise Refusal(301, "Moved Permanently", headers={"Location": place})
        if item.deleted:
            raise Refusal(410, "This issue was deleted")
        return item

    def remove(self, item):
        """Nothing of a deleted or transferred issue stays in the lists."""
        item.deleted = True
        self.comments = [row for row in self.comments if row.item is not item]
        self.events = [row for row in self.events if row.item is not item]

    def pull(self, number):
        item = self.item(number)
        found(item.pull)
        return item

    def label(self, name):
        """Labelling an item creates a label that does not exist yet."""
        if name.lower() not in self.labels:
            self.labels[name.lower()] = self.site.row(name=name, color="ededed", description=None)
        return self.labels[name.lower()]

    def touch(self, item):
        item.updated_at = self.site.now()

    def record(self, item, event, actor, label=None):
        self.touch(item)
        self.events.append(self.site.row(item=item, event=event, actor=actor, label=label))

    def closing_references(self, item):
        named = [
            (self.site.repos.get((name or self.name).lower()), int(number))
            for name, number in CLOSING.findall(NOT_PROSE.sub("…", item.body or ""))
        ]
        items = [repo.items.get(number) for repo, number in named if repo]
        return [item for item in items if item and not item.pull]


def found(value):
    if value is None:
        raise Refusal(404, "Not Found")
    return value


def by_id(rows, number):
    return found(next((row for row in rows if row.id == int(number)), None))
