"""Rows as GitHub's JSON. Each is a subset of the real shape; conformance.py checks that."""

import zlib


def user(login):
    """`ghost` stands for a deleted account, which GitHub sends as null."""
    if login in (None, "ghost"):
        return None
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": zlib.crc32(login.encode()), "type": kind}


def repository(repo, name=None):
    name = name or repo.name
    return {
        "id": repo.id if name == repo.name else zlib.crc32(name.encode()),
        "name": name.split("/")[1],
        "full_name": name,
        "owner": user(name.split("/")[0]),
        "html_url": f"https://{repo.host}/{name}",
        "clone_url": f"https://{repo.host}/{name}.git",
        "default_branch": "main",
        "has_issues": repo.has_issues,
        "has_pull_requests": repo.has_pull_requests,
        "private": False,
        "archived": repo.archived,
        "permissions": {"admin": False, "push": repo.may_push, "pull": True},
    }


def label(row):
    return {"id": row.id, "name": row.name, "color": row.color, "description": row.description}


def page_url(item):
    kind = "pull" if item.pull else "issues"
    return f"https://{item.repo.host}/{item.repo.name}/{kind}/{item.number}"


def api_url(item, kind):
    return f"{item.repo.site.url}/repos/{item.repo.name}/{kind}/{item.number}"


def _stamped(row, prefix):
    return {
        "id": row.id,
        "node_id": f"{prefix}_{row.id}",
        "created_at": row.created_at,
        "updated_at": row.updated_at,
    }


def _item(item):
    return _stamped(item, "PR" if item.pull else "I") | {
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "user": user(item.author),
        "labels": [label(row) for row in item.labels],
        "html_url": page_url(item),
        "closed_at": item.closed_at,
    }


def issue(item):
    shape = _item(item) | {
        "url": api_url(item, "issues"),
        "comments": item.comment_count,
        "state_reason": item.state_reason,
        "closed_by": user(item.closed_by),
    }
    if item.pull:
        shape["draft"] = item.pull.draft
        shape["pull_request"] = {"url": api_url(item, "pulls"), "merged_at": item.pull.merged_at}
    else:
        sides = {"blocked_by": item.blocked_by, "blocking": item.blocking}
        counts = {side: sum(it.state == "open" for it in rows) for side, rows in sides.items()}
        counts |= {f"total_{side}": len(rows) for side, rows in sides.items()}
        shape["issue_dependencies_summary"] = counts
    return shape


def pull_summary(item):
    repo, row = item.repo, item.pull
    head = {"ref": row.head, "sha": row.sha, "repo": repository(repo, row.fork)}
    return _item(item) | {
        "url": api_url(item, "pulls"),
        "draft": row.draft,
        "merged_at": row.merged_at,
        "merge_commit_sha": row.merge_sha,
        "head": head,
        "base": {"ref": row.base, "sha": "0" * 40, "repo": repository(repo)},
    }


def pull(item):
    row = item.pull
    return pull_summary(item) | {
        "comments": item.comment_count,
        "merged": row.merged_at is not None,
        "merged_by": user(item.closed_by) if row.merged_at else None,
        "mergeable": True,
        "mergeable_state": "draft" if row.draft else "clean",
    }


def comment(row):
    return _stamped(row, "IC") | {
        "body": row.body,
        "user": user(row.author),
        "html_url": f"{page_url(row.item)}#issuecomment-{row.id}",
        "issue_url": api_url(row.item, "issues"),
    }


def review(row):
    shape = {
        "id": row.id,
        "node_id": f"PRR_{row.id}",
        "body": row.body,
        "user": user(row.author),
        "state": row.state,
        "commit_id": row.sha,
        "html_url": f"{page_url(row.item)}#pullrequestreview-{row.id}",
    }
    return shape | ({"submitted_at": row.submitted_at} if row.submitted_at else {})


def inline_comment(row):
    start, is_outdated = getattr(row, "start_line", None), getattr(row, "outdated", False)
    shape = _stamped(row, "PRRC") | {
        "pull_request_review_id": row.review.id,
        "body": row.body,
        "user": user(row.review.author),
        "path": row.path,
        "line": None if is_outdated else row.line,
        "start_line": None if is_outdated else start,
        "commit_id": row.review.item.pull.sha,
        "original_line": row.line,
        "original_start_line": start,
        "original_commit_id": row.review.sha,
        "side": getattr(row, "side", "RIGHT"),
        "subject_type": getattr(row, "subject_type", "line"),
        "diff_hunk": f"@@ -{row.line},1 +{row.line},1 @@",
        "html_url": f"{page_url(row.review.item)}#discussion_r{row.id}",
        "pull_request_url": api_url(row.review.item, "pulls"),
    }
    return shape | ({"in_reply_to_id": row.parent.id} if row.parent else {})


def event(row):
    shape = {
        "id": row.id,
        "node_id": f"E_{row.id}",
        "event": row.event,
        "actor": user(row.actor),
        "created_at": row.created_at,
        "issue": issue(row.item),
    }
    if row.label:
        shape["label"] = {"name": row.label.name, "color": row.label.color}
    return shape


def reaction(row):
    return {"id": row.id, "content": row.content, "user": user(row.author)}


def check_run(row):
    # GitHub lists only open pull requests whose head is in the repository itself.
    pulls = [
        item
        for item in row.repo.items.values()
        if item.pull and item.pull.sha == row.sha and item.state == "open" and not item.pull.fork
    ]
    url = f"https://{row.repo.host}/{row.repo.name}/runs/{row.id}"
    return {
        "id": row.id,
        "node_id": f"CR_{row.id}",
        "name": row.name,
        "head_sha": row.sha,
        "status": "completed" if row.conclusion else "in_progress",
        "conclusion": row.conclusion,
        "started_at": row.created_at,
        "completed_at": row.updated_at if row.conclusion else None,
        "html_url": url,
        "details_url": url,
        "app": {"slug": "github-actions"},
        "output": {key: row.output.get(key) for key in ("title", "summary", "text")},
        "pull_requests": [
            {"number": item.number, "head": {"ref": item.pull.head, "sha": row.sha}}
            for item in pulls
        ],
    }


def status(row):
    return _stamped(row, "SC") | {
        "context": row.context,
        "state": row.state,
        "description": row.description,
        "target_url": row.target_url,
    }
