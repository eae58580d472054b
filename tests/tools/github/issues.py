"""REST: the user, repositories, issues, labels, comments, reactions and issue events."""

import shapes
from routing import REPO, Refusal, Reply, invalid, route
from state import by_id, found

ISSUE = REPO + "/issues/{issue_number}"
COMMENT = REPO + "/issues/comments/{comment_id}"
REACTIONS = {"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}


def announce(item, action, sender, **extra):
    if item.pull:
        event, subject = "pull_request", {"number": item.number, "pull_request": shapes.pull(item)}
    else:
        event, subject = "issues", {"issue": shapes.issue(item)}
    item.repo.site.hooks.emit(item.repo, event, sender, action=action, **subject, **extra)


def close(item, actor, reason="completed"):
    if item.state == "open":
        item.state, item.closed_at, item.closed_by = "closed", item.repo.site.now(), actor
        item.state_reason = None if item.pull else reason
        item.repo.record(item, "closed", actor)
        announce(item, "closed", actor)


def reopen(item, actor):
    if item.state == "closed":
        item.state, item.closed_at, item.closed_by = "open", None, None
        item.state_reason = None if item.pull else "reopened"
        item.repo.record(item, "reopened", actor)
        announce(item, "reopened", actor)


def checked_text(text):
    if len(text) > 65_536:
        raise invalid(field="body", message="Body is too long (maximum is 65536 characters)")
    return text


@route("GET", "/user")
def viewer(request):
    return Reply(shapes.user(request.login), headers=dict(request.site.token_headers))


@route("GET", REPO)
def get_repository(request):
    return shapes.repository(request.repo)


@route("GET", REPO + "/issues")
def list_issues(request):
    state = request.query.get("state", "open")
    wanted = {name.lower() for name in request.query.get("labels", "").split(",") if name}
    items = [
        item
        for item in request.repo.items.values()
        if state in ("all", item.state)
        and not item.deleted
        and (item.pull or request.repo.has_issues)
        and wanted <= {label.name.lower() for label in item.labels}
    ]
    return request.page(request.ordered(items, "desc"), shapes.issue)


@route("POST", REPO + "/issues")
def create_issue(request):
    repo = request.repo
    if not repo.has_issues:
        raise Refusal(410, "Issues are disabled for this repo")
    body = checked_text(request.body.get("body") or "")
    item = repo.add_item(request.login, request.need("title"), body)
    item.labels = [repo.label(name) for name in request.body.get("labels", [])]
    announce(item, "opened", request.login)
    for label in item.labels:
        repo.record(item, "labeled", request.login, label)
        announce(item, "labeled", request.login, label=shapes.label(label))
    return Reply(shapes.issue(item), 201)


@route("GET", ISSUE)
def get_issue(request, number):
    return shapes.issue(request.repo.item(number))


@route("PATCH", ISSUE)
def update_issue(request, number):
    item, body = request.repo.item(number), request.body
    changes = {key: {"from": getattr(item, key)} for key in ("title", "body") if key in body}
    for key in changes:
        setattr(item, key, body[key])
        item.edits[key].append({"at": request.site.now(), "by": request.login})
    if changes:
        request.repo.touch(item)
        announce(item, "edited", request.login, changes=changes)
    if body.get("state") == "closed":
        close(item, request.login, body.get("state_reason", "completed"))
    elif body.get("state") == "open":
        reopen(item, request.login)
    return shapes.issue(item)


@route("GET", REPO + "/issues/events")
def list_events(request):
    return request.page(request.repo.events[::-1], shapes.event)


@route("GET", ISSUE + "/events")
def list_own_events(request, number):
    item = request.repo.item(number)
    rows = [row for row in request.repo.events if row.item is item]
    return request.page(
        rows, lambda row: {k: v for k, v in shapes.event(row).items() if k != "issue"}
    )


@route("GET", REPO + "/labels/{name}")
def get_label(request, name):
    return shapes.label(found(request.repo.labels.get(name.lower())))


@route("POST", REPO + "/labels")
def create_label(request):
    if request.need("name").lower() in request.repo.labels:
        raise invalid(field="name", code="already_exists")
    label = request.repo.label(request.body["name"])
    label.color = request.body.get("color", label.color)
    label.description = request.body.get("description")
    return Reply(shapes.label(label), 201)


@route("POST", ISSUE + "/labels")
def add_labels(request, number):
    item = request.repo.item(number)
    names = request.body if isinstance(request.body, list) else request.need("labels")
    for label in map(request.repo.label, names):
        if label not in item.labels:
            item.labels.append(label)
            request.repo.record(item, "labeled", request.login, label)
            announce(item, "labeled", request.login, label=shapes.label(label))
    return [shapes.label(label) for label in item.labels]


@route("DELETE", ISSUE + "/labels/{name}")
def remove_label(request, number, name):
    item, label = request.repo.item(number), request.repo.labels.get(name.lower())
    if label not in item.labels:
        raise Refusal(404, "Label does not exist")
    item.labels.remove(label)
    request.repo.record(item, "unlabeled", request.login, label)
    announce(item, "unlabeled", request.login, label=shapes.label(label))
    return [shapes.label(label) for label in item.labels]


@route("GET", ISSUE + "/dependencies/blocked_by")
def list_blockers(request, number):
    blockers = [item for item in request.repo.item(number).blocked_by if not item.deleted]
    return request.page(blockers, shapes.issue)


def announce_dependency(request, item, blocker, action):
    """A dependency is an event of its issue, and leaves `updated_at` as it was."""
    event = request.site.row(item=item, event=action, actor=request.login, label=None)
    request.repo.events.append(event)
    subject = {"blocked_issue": shapes.issue(item), "blocking_issue": shapes.issue(blocker)}
    request.site.hooks.emit(
        item.repo, "issue_dependencies", request.login, action=action, **subject
    )


@route("POST", ISSUE + "/dependencies/blocked_by")
def add_blocker(request, number):
    item, blocker = request.repo.item(number), by_id(request.site.items(), request.need("issue_id"))
    item.blocked_by.append(blocker)
    blocker.blocking.append(item)
    announce_dependency(request, item, blocker, "blocked_by_added")
    return Reply(shapes.issue(item), 201)


@route("DELETE", ISSUE + "/dependencies/blocked_by/{issue_id}")
def remove_blocker(request, number, issue_id):
    item = request.repo.item(number)
    blocker = by_id(item.blocked_by, issue_id)
    item.blocked_by = [other for other in item.blocked_by if other is not blocker]
    blocker.blocking = [other for other in blocker.blocking if other is not item]
    announce_dependency(request, item, blocker, "blocked_by_removed")
    return shapes.issue(item)


def announce_comment(request, row, action):
    request.repo.touch(row.item)
    subject = {"issue": shapes.issue(row.item), "comment": shapes.comment(row)}
    request.site.hooks.emit(request.repo, "issue_comment", request.login, action=action, **subject)


@route("GET", REPO + "/issues/comments")
def list_repository_comments(request):
    return request.page(request.ordered(request.repo.comments, "asc"), shapes.comment)


@route("GET", ISSUE + "/comments")
def list_comments(request, number):
    item = request.repo.item(number)
    rows = [row for row in request.repo.comments if row.item is item]
    return request.page(request.ordered(rows, "asc"), shapes.comment)


@route("POST", ISSUE + "/comments")
def create_comment(request, number):
    item, body = request.repo.item(number), checked_text(request.need("body"))
    row = request.site.row(item=item, author=request.login, body=body, reactions=[])
    request.repo.comments.append(row)
    item.comment_count += 1
    announce_comment(request, row, "created")
    return Reply(shapes.comment(row), 201)


@route("GET", COMMENT)
def get_comment(request, number):
    return shapes.comment(by_id(request.repo.comments, number))


@route("PATCH", COMMENT)
def edit_comment(request, number):
    row = by_id(request.repo.comments, number)
    row.body, row.updated_at = checked_text(request.need("body")), request.site.now()
    row.editor, row.edited_at = request.login, row.updated_at
    announce_comment(request, row, "edited")
    return shapes.comment(row)


@route("DELETE", COMMENT)
def delete_comment(request, number):
    row = by_id(request.repo.comments, number)
    request.repo.comments = [other for other in request.repo.comments if other is not row]
    row.item.comment_count -= 1
    announce_comment(request, row, "deleted")
    return Reply(status=204)


def react(request, target):
    content = request.need("content")
    if content not in REACTIONS:
        raise invalid(field="content", code="invalid")
    for row in target.reactions:
        if (row.author, row.content) == (request.login, content):
            return shapes.reaction(row)
    target.reactions.append(request.site.row(author=request.login, content=content))
    return Reply(shapes.reaction(target.reactions[-1]), 201)


def reactable(template, find):
    @route("POST", template + "/reactions")
    def add(request, number):
        return react(request, find(request.repo, number))

    @route("GET", template + "/reactions")
    def read(request, number):
        return request.page(find(request.repo, number).reactions, shapes.reaction)


reactable(ISSUE, lambda repo, number: repo.item(number))
reactable(COMMENT, lambda repo, number: by_id(repo.comments, number))
reactable(
    REPO + "/pulls/comments/{comment_id}", lambda repo, number: by_id(repo.inline_comments, number)
)
