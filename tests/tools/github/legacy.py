"""The GraphQL operations of the Python release, for the migration test and the benchmark."""

import shapes
from issues import react
from state import by_id


def page(rows, variables, render):
    start, size = int(variables.get("after") or 0), variables.get("first", 100)
    return {
        "nodes": [render(row) for row in rows[start : start + size]],
        "pageInfo": {"hasNextPage": start + size < len(rows), "endCursor": str(start + size)},
    }


def named_repo(request, variables):
    return request.site.repo(f"{variables['owner']}/{variables['name']}")


def summary(item):
    shape = {
        "number": item.number,
        "title": item.title,
        "updatedAt": item.updated_at,
        "url": shapes.page_url(item),
        "author": shapes.user(item.author),
        "labels": {"nodes": [{"name": label.name} for label in item.labels]},
    }
    if not item.pull:
        return shape
    closes = [{"number": issue.number} for issue in item.repo.closing_references(item)]
    return shape | {
        "headRefName": item.pull.head,
        "body": item.body,
        "closingIssuesReferences": {"nodes": closes},
    }


def open_items(repo, variables, pulls):
    """As on GitHub, any one of the labels is enough."""
    wanted = {name.lower() for name in variables.get("labels") or []}
    rows = [
        item
        for item in repo.items.values()
        if item.state == "open" and not item.deleted and bool(item.pull) == pulls
        if not wanted or any(label.name.lower() in wanted for label in item.labels)
    ]
    rows.sort(key=lambda item: item.updated_at, reverse=True)
    return page(rows, variables, summary)


def open_issues(request, variables):
    repo = named_repo(request, variables)
    issues = open_items(repo, variables, pulls=False)
    return {"repository": {"hasIssuesEnabled": repo.has_issues, "issues": issues}}


def open_pulls(request, variables):
    pulls = open_items(named_repo(request, variables), variables, pulls=True)
    return {"repository": {"pullRequests": pulls}}


def comment(row):
    return {
        "id": f"IC_{row.id}",
        "body": row.body,
        "createdAt": row.created_at,
        "url": shapes.comment(row)["html_url"],
        "author": shapes.user(row.author),
    }


def comments(request, variables):
    repo = named_repo(request, variables)
    item = repo.item(variables["number"])
    rows = [row for row in repo.comments if row.item is item]
    return {"repository": {"issueOrPullRequest": {"comments": page(rows, variables, comment)}}}


def add_reaction(request, variables):
    repos = request.site.repos.values()
    rows = [row for repo in repos for row in repo.comments + repo.inline_comments]
    target = by_id(rows + request.site.items(), variables["subjectId"].partition("_")[2])
    request.body["content"] = variables["content"].lower()
    react(request, target)
    return {"addReaction": {"clientMutationId": None}}


OPERATIONS = {
    "addReaction": add_reaction,
    "comments(first: $first, after: $after)": comments,
    "issues(states: OPEN": open_issues,
    "pullRequests(states: OPEN": open_pulls,
}
