"""REST: pull requests, reviews and inline comments."""

from types import SimpleNamespace

import shapes
from branches import mergeable, tip
from issues import announce, checked_text, close
from routing import REPO, Refusal, Reply, invalid, route
from state import by_id

PULL = REPO + "/pulls/{pull_number}"
REVIEW = PULL + "/reviews/{review_id}"
QUEUE_BOT = "github-merge-queue[bot]"
VERDICTS = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def split_head(repo, head):
    """`branch` or `owner:branch` as (the fork's name or None, branch)."""
    owner, _, branch = head.rpartition(":")
    own, name = repo.name.split("/")
    return (None if owner.lower() in ("", own.lower()) else f"{owner}/{name}"), branch


def matching(repo, state, head=None):
    return [
        item
        for item in repo.items.values()
        if item.pull
        and state in ("all", item.state)
        and (not head or split_head(repo, head) == (item.pull.fork, item.pull.head))
    ]


@route("GET", REPO + "/pulls")
def list_pulls(request):
    items = matching(request.repo, request.query.get("state", "open"), request.query.get("head"))
    return request.page(request.ordered(items, "desc"), shapes.pull_summary)


@route("POST", REPO + "/pulls")
def create_pull(request):
    repo, head = request.repo, request.need("head")
    if matching(repo, "open", head):
        raise invalid(code="custom", message=f"A pull request already exists for {head}.")
    pull = SimpleNamespace(base=request.need("base"), sha=request.site.new_sha(), reviews=[])
    pull.fork, pull.head = split_head(repo, head)
    if repo.git and not pull.fork:
        pull.sha = tip(repo, pull.head)
        if not pull.sha:
            raise invalid(field="head", code="invalid")
    pull.draft = request.body.get("draft", False)
    pull.merged_at = pull.merge_sha = pull.removal = None
    # A branch is pushed before it is proposed.
    pull.pushes = [(pull.sha, request.site.now(ago=5))]
    body = checked_text(request.body.get("body") or "")
    item = repo.add_item(request.login, request.need("title"), body, pull)
    announce(item, "opened", request.login)
    return Reply(shapes.pull(item), 201)


@route("GET", PULL)
def get_pull(request, number):
    item = request.repo.pull(number)
    merges = mergeable(item)
    trouble = {None: {"mergeable_state": "unknown"}, False: {"mergeable_state": "dirty"}}
    return shapes.pull(item) | {"mergeable": merges} | trouble.get(merges, {})


@route("PATCH", PULL)
def edit_pull(request, number):
    item = request.repo.pull(number)
    item.pull.base = request.need("base")
    request.repo.touch(item)
    return shapes.pull(item)


@route("GET", REPO + "/activity")
def list_pushes(request):
    rows = [
        (f"refs/heads/{item.pull.head}", sha, at)
        for item in matching(request.repo, "all")
        if not item.pull.fork
        for sha, at in item.pull.pushes
    ]
    rows = [row for row in rows if request.query.get("ref") in (None, row[0])]
    return request.page(rows[::-1], lambda row: dict(zip(("ref", "after", "timestamp"), row)))


def leave_queue(item, reason, in_webhook):
    """A merge is such a removal too."""
    item.repo.merge_queue.remove(item.number)
    item.pull.removal = {"at": item.repo.site.now(), "reason": reason}
    item.repo.record(item, "removed_from_merge_queue", QUEUE_BOT)
    announce(item, "dequeued", QUEUE_BOT, reason=in_webhook)


@route("PUT", PULL + "/merge")
def merge(request, number):
    item = request.repo.pull(number)
    pull = item.pull
    if item.state != "open" or pull.draft:
        raise Refusal(405, "Pull Request is not mergeable")
    if request.body.get("sha", pull.sha) != pull.sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    method, queue = request.body.get("merge_method", "merge"), request.repo.merge_queue
    if queue is not None and request.login != QUEUE_BOT:
        raise Refusal(405, "Changes must be made through the merge queue")
    if method not in request.repo.merge_methods:
        kind = "Merge commits" if method == "merge" else f"{method.title()} merges"
        raise Refusal(405, f"{kind} are not allowed on this repository.")
    if item.number in (queue or []):
        leave_queue(item, "merged", "MERGE")
    pull.merged_at, pull.merge_sha = request.site.now(), request.site.new_sha()
    request.repo.record(item, "merged", request.login)
    close(item, request.login)
    for linked in request.repo.closing_references(item):
        close(linked, request.login)
    return {"sha": pull.merge_sha, "merged": True, "message": "Pull Request successfully merged"}


def comments_of(review):
    return [row for row in review.item.repo.inline_comments if row.review is review]


def draft_review(request, item, body):
    review = request.site.row(item=item, author=request.login, body=body, sha=item.pull.sha)
    review.state, review.submitted_at = "PENDING", None
    item.pull.reviews.append(review)
    return review


def draft_comment(request, review, body, path, line, parent=None):
    row = request.site.row(review=review, body=body, path=path, line=line, parent=parent)
    row.reactions, row.resolved = [], False
    request.repo.inline_comments.append(row)
    return row


def submit(request, review, verdict):
    """Inline comments keep the times of their drafts, so they can predate a poller's cursor."""
    site, repo = request.site, request.repo
    review.state, review.submitted_at = VERDICTS[verdict], site.now()
    if site.reviews_touch_pulls:
        repo.touch(review.item)
    pull = shapes.pull_summary(review.item)
    shape = shapes.review(review) | {"state": review.state.lower(), "body": review.body or None}
    events = [("pull_request_review", {"action": "submitted", "review": shape})] + [
        ("pull_request_review_comment", {"action": "created", "comment": shapes.inline_comment(c)})
        for c in comments_of(review)
    ]
    for event, fields in events:
        site.hooks.emit(repo, event, request.login, pull_request=pull, **fields)


@route("POST", PULL + "/reviews")
def create_review(request, number):
    review = draft_review(request, request.repo.pull(number), request.body.get("body", ""))
    for row in request.body.get("comments", []):
        draft_comment(request, review, row["body"], row["path"], row.get("line", 1))
    if "event" in request.body:
        submit(request, review, request.body["event"])
    return shapes.review(review)


@route("POST", REVIEW + "/events")
def submit_review(request, number, review_id):
    review = by_id(request.repo.pull(number).pull.reviews, review_id)
    review.body = request.body.get("body", review.body)
    submit(request, review, request.need("event"))
    return shapes.review(review)


@route("PUT", REVIEW + "/dismissals")
def dismiss_review(request, number, review_id):
    review = by_id(request.repo.pull(number).pull.reviews, review_id)
    request.need("message")
    review.state = "DISMISSED"
    return shapes.review(review)


@route("POST", PULL + "/comments/{comment_id}/replies")
def reply_inline(request, number, comment_id):
    """As on GitHub, a lone inline comment makes a review with no body."""
    parent = by_id(request.repo.inline_comments, comment_id)
    review = draft_review(request, request.repo.pull(number), "")
    row = draft_comment(request, review, request.need("body"), parent.path, parent.line, parent)
    submit(request, review, "COMMENT")
    return Reply(shapes.inline_comment(row), 201)


def visible(request, review):
    return review.submitted_at or review.author == request.login


@route("GET", PULL + "/reviews")
def list_reviews(request, number):
    reviews = request.repo.pull(number).pull.reviews
    return request.page([row for row in reviews if visible(request, row)], shapes.review)


@route("GET", REVIEW)
def get_review(request, number, review_id):
    return shapes.review(by_id(request.repo.pull(number).pull.reviews, review_id))


@route("GET", REVIEW + "/comments")
def list_review_comments(request, number, review_id):
    review = by_id(request.repo.pull(number).pull.reviews, review_id)
    return request.page(comments_of(review), shapes.inline_comment)


@route("GET", PULL + "/comments")
def list_pull_comments(request, number):
    item = request.repo.pull(number)
    rows = [row for row in published(request.repo) if row.review.item is item]
    return request.page(request.ordered(rows, "asc"), shapes.inline_comment)


@route("GET", REPO + "/pulls/comments")
def list_repository_inline_comments(request):
    return request.page(request.ordered(published(request.repo), "asc"), shapes.inline_comment)


def published(repo):
    return [row for row in repo.inline_comments if row.review.submitted_at]
