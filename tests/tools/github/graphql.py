"""The few GraphQL operations that REST lacks, told apart by the field that they name."""

import legacy
import shapes
from issues import announce
from legacy import named_repo
from pulls import published
from routing import Refusal, route


def node(rows, prefix, node_id):
    for row in rows:
        if f"{prefix}_{row.id}" == node_id:
            return row
    raise Refusal(404, f"Could not resolve to a node with the global id of '{node_id}'")


def actor(request, login):
    """GraphQL leaves `[bot]` off an app's login, and gives its type only when asked."""
    user = shapes.user(login)
    if not user:
        return None
    kind = {"__typename": user["type"]} if "__typename" in request.body["query"] else {}
    return {"login": login.removesuffix("[bot]")} | kind


def named_pull(request, variables):
    return named_repo(request, variables).pull(variables["number"])


def thread(request, first):
    item = first.review.item
    rows = [row for row in published(item.repo) if row is first or row.parent is first]
    comments = [
        {
            "id": f"PRRC_{row.id}",
            "author": actor(request, row.review.author),
            "body": row.body,
            "createdAt": row.created_at,
            "url": shapes.inline_comment(row)["html_url"],
        }
        for row in rows
    ]
    return {
        "id": f"PRRT_{first.id}",
        "isResolved": first.resolved,
        "isOutdated": first.review.sha != item.pull.sha,
        "path": first.path,
        "line": first.line,
        "startLine": getattr(first, "start_line", None),
        "comments": {"nodes": comments},
    }


def review_threads(request, variables):
    item, start = named_pull(request, variables), int(variables.get("after") or 0)
    rows = [row for row in published(item.repo) if row.review.item is item and not row.parent]
    page = {
        "nodes": [thread(request, row) for row in rows[start : start + 100]],
        "pageInfo": {"hasNextPage": start + 100 < len(rows), "endCursor": str(start + 100)},
    }
    return {"repository": {"pullRequest": {"reviewThreads": page}}}


def closing_references(request, variables):
    item = named_pull(request, variables)
    nodes = [{"url": shapes.page_url(issue)} for issue in item.repo.closing_references(item)]
    pull = {"closingIssuesReferences": {"nodes": nodes}}
    return {"repository": {"pullRequest": pull, "url": shapes.repository(item.repo)["html_url"]}}


def resolve_thread(request, variables):
    rows = [row for repo in request.site.repos.values() for row in repo.inline_comments]
    node(rows, "PRRT", variables["id"]).resolved = True
    return {"resolveReviewThread": {"thread": {"isResolved": True}}}


def mark_ready(request, variables):
    item = node(request.site.items(), "PR", variables["id"])
    item.pull.draft = False
    item.repo.record(item, "ready_for_review", request.login)
    announce(item, "ready_for_review", request.login)
    return {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}


def force_pushes(request, variables):
    at = getattr(named_pull(request, variables).pull, "force_pushed_at", None)
    nodes = [{"createdAt": at}] if at else []
    return {"repository": {"pullRequest": {"timelineItems": {"nodes": nodes}}}}


def queue_state(request, variables):
    item = named_pull(request, variables)
    queue = item.repo.merge_queue
    found = {"id": f"PR_{item.id}", "isMergeQueueEnabled": queue is not None}
    return {"repository": {"pullRequest": found | {"isInMergeQueue": item.number in (queue or [])}}}


def removals(request, variables):
    item = named_pull(request, variables)
    found = {"timelineItems": {"nodes": [item.pull.removal] if item.pull.removal else []}}
    is_queued = item.number in (item.repo.merge_queue or [])
    return {"repository": {"pullRequest": found | {"isInMergeQueue": is_queued}}}


def enqueue(request, variables):
    item = node(request.site.items(), "PR", variables["id"])
    if item.pull.sha != variables["sha"] or item.number in item.repo.merge_queue:
        raise Refusal(422, "Pull request is already in the queue, or its head has changed")
    item.repo.merge_queue.append(item.number)
    return {"enqueuePullRequest": {"mergeQueueEntry": {"id": f"MQE_{item.id}"}}}


def last_edits(request, variables):
    item = named_repo(request, variables).item(variables["number"])
    edits, renames = (
        [edit | {"by": actor(request, edit["by"])} for edit in item.edits[part]]
        for part in ("body", "title")
    )
    found = {
        "title": item.title,
        "body": item.body,
        "lastEditedAt": edits[-1]["at"] if edits else None,
        "edits": {"pageInfo": {"more": len(edits) > 100}, "nodes": edits[::-1][:100]},
        "renames": {"pageInfo": {"more": len(renames) > 100}, "nodes": renames[-100:]},
    }
    return {"repository": {"issueOrPullRequest": found}}


def remark_edits(request, variables):
    known, nodes = request.site.remarks(), []
    for node_id in variables["ids"]:
        if node_id not in known:
            raise Refusal(404, f"Could not resolve to a node with the global id of '{node_id}'")
        row = vars(known[node_id])
        editor = actor(request, row.get("editor"))
        nodes.append({"id": node_id, "at": row.get("edited_at"), "by": editor})
    return {"nodes": nodes}


def issue_templates(request, variables):
    texts = named_repo(request, variables).issue_templates
    folder = {"entries": [{"object": {"text": text}} for text in texts]} if texts else None
    return {"repository": {"object": folder}}


OPERATIONS = legacy.OPERATIONS | {
    "... on Tree": issue_templates,
    "resolveReviewThread": resolve_thread,
    "markPullRequestReadyForReview": mark_ready,
    "HeadRefForcePushedEvent": force_pushes,
    "RemovedFromMergeQueueEvent": removals,
    "isMergeQueueEnabled": queue_state,
    "enqueuePullRequest": enqueue,
    "nodes(ids:": remark_edits,
    "lastEditedAt": last_edits,
    "reviewThreads": review_threads,
    "closingIssuesReferences": closing_references,
}


@route("POST", "/graphql")
def run(request):
    """GraphQL reports a failure inside a 200."""
    for field, operation in OPERATIONS.items():
        if field in request.need("query"):
            try:
                return {"data": operation(request, request.body.get("variables", {}))}
            except Refusal as refusal:
                return {"data": None, "errors": [{"type": "NOT_FOUND", "message": str(refusal)}]}
    return {"errors": [{"message": "the local GitHub does not know this operation"}]}
