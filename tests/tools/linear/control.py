"""What a test can do: `POST /_control/VERB` with the arguments as JSON.

`by` is a user's name, or `automation`, `bot:NAME` for an app that acts for that user, `slack` for
someone in a synced chat, or `slack:NAME` if their account there is linked to that user.
"""

import json
from datetime import timedelta

from workspace import CREATION, find, parse, record, stamp


def age(row, span, *fields):
    for field in fields:
        row[field] = stamp(parse(row[field]) - span)


class Control:
    def __init__(self, server):
        self.server, self.workspace = server, server.workspace

    def actor(self, by):
        kind, _, name = by.rpartition(":")
        kind, name = (name, "") if name in ("automation", "slack") else (kind, name)
        return {
            "user": find(self.workspace.users, "User", name=name) if name else None,
            "botActor": {"id": "app", "type": "oauthClient"} if kind == "bot" else None,
            "externalUser": record(name="A guest") if by == "slack" else None,
            "syncedWith": [{"id": "message", "service": "slack"}] if kind == "slack" else None,
        }

    def label_id(self, name, team=None):
        """Makes it for the whole workspace if the team has none."""
        known = [it for it in self.workspace.labels_of(team) if it["name"] == name]
        return (known[0] if known else self.workspace.create_label({"name": name}))["id"]

    def open(self, by, title, description="", team="ENG", labels=(), priority=0):
        team = find(self.workspace.teams, "Team", key=team)
        fields = {"title": title, "description": description, "priority": priority}
        fields.update(teamId=team["id"], labelIds=[self.label_id(it, team) for it in labels])
        return self.workspace.create_issue(self.actor(by), fields)["identifier"]

    def update(self, issue, by, at_once=False, add=(), remove=(), state=None, team=None, **fields):
        """Unless it is `at_once`, enough time has passed for a history entry of its own."""
        issue = self.workspace.issue(issue)
        if not at_once:
            age(issue, 2 * CREATION, "createdAt")
            for entry in issue["history"][-1:]:
                entry["isSealed"] = True
        fields["addedLabelIds"] = [self.label_id(it, issue["team"]) for it in add]
        fields["removedLabelIds"] = [self.label_id(it, issue["team"]) for it in remove]
        if state:
            fields["stateId"] = find(issue["team"]["states"], "State", name=state)["id"]
        if team:
            fields["teamId"] = find(self.workspace.teams, "Team", key=team)["id"]
        return self.workspace.update_issue(self.actor(by), issue, fields)["identifier"]

    def age(self, issue, seconds):
        """As if it had been opened that much earlier, and left alone since."""
        fields = ["createdAt", "updatedAt", "addedToTeamAt"]
        age(self.workspace.issue(issue), timedelta(seconds=seconds), *fields)

    def relate(self, issue, to, kind="blocks"):
        """`issue` blocks `to`. Neither's `updatedAt` moves, as Linear does not promise that."""
        relation = record(type=kind, issue=self.workspace.issue(issue))
        self.workspace.issue(to)["inverseRelations"].append(relation)

    def unrelate(self, to):
        self.workspace.issue(to)["inverseRelations"].clear()

    def comment(self, issue, by, body, parent=None, at=None):
        fields = {"issueId": issue, "body": body, "parentId": parent}
        fields["createdAt"] = at and stamp(parse(at))
        return self.workspace.create_comment(self.actor(by), fields)["id"]

    def edit_comment(self, id, by, body):
        comment = find(self.workspace.comments, "Comment", id=id)
        self.workspace.edit_comment(self.actor(by), comment, body)

    def drop_links(self):
        """From now on a new comment loses its links, which Linear is not known to do."""
        self.workspace.drops_links = True

    def template(self, labels):
        data = json.dumps({"labelIds": [self.label_id(it) for it in labels]})
        self.workspace.templates.append(record(type="issue", templateData=data, team=None))

    def show(self, issue):
        issue = self.workspace.issue(issue)
        comment = lambda it: {
            "id": it["id"],
            "by": it["user"] and it["user"]["name"],
            "body": it["body"],
            "reactions": [reaction["emoji"] for reaction in it["reactions"]],
        }
        return {
            "title": issue["title"],
            "description": issue["description"],
            "moved_at": issue.get("addedToTeamAt"),
            "state": issue["state"]["name"],
            "states": [it["state"]["name"] for it in issue["stateHistory"]],
            "labels": [it["name"] for it in issue["labels"]],
            "attachments": [it["url"] for it in issue["attachments"]],
            "comments": [comment(it) for it in issue["comments"]],
            "entries": len(issue["history"]),
        }

    def labels(self):
        return [it["name"] for it in self.workspace.labels]

    def limit(self, budget, left, seconds):
        self.server.limits.leave(budget, left, seconds)

    def fail(self, operation, how):
        """The next request that holds the text `operation` meets a fault of server.py."""
        self.server.faults.append((operation, how))

    def heal(self):
        self.server.faults.clear()
        self.server.limits.renew()

    def traffic(self):
        return self.server.traffic

    def take_unfit(self):
        """What was wrong with each request that did not fit the schema."""
        unfit, self.server.unfit = self.server.unfit, []
        return unfit

    def hook(self, url, secret):
        self.server.hooks.url, self.server.hooks.secret = url, secret

    def deliveries(self):
        return [it["status"] for it in self.server.hooks.deliveries]

    def redeliver(self, age=0, secret=None):
        """Sends the last hook again, and gives the answer's status."""
        hooks = self.server.hooks
        return hooks.send(hooks.deliveries[-1]["payload"], age, secret)["status"]
