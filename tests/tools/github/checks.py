"""REST: check runs, commit statuses and job logs."""

import shapes
from routing import REPO, Reply, route
from state import by_id
from workflows import jobs_of, run_for


def latest(rows, sha, key):
    return list({getattr(row, key): row for row in rows if row.sha == sha}.values())[::-1]


def branches_at(repo, sha):
    pulls = [item.pull for item in repo.items.values() if item.pull]
    return [pull.head for pull in pulls if pull.sha == sha and not pull.fork]


@route("POST", REPO + "/check-runs")
def create_check_run(request):
    repo, sha = request.repo, request.need("head_sha")
    row = request.site.row(repo=repo, sha=sha, name=request.need("name"))
    row.conclusion, row.output = request.body.get("conclusion"), request.body.get("output", {})
    row.run = run_for(repo, sha, request.body.get("external_id", "CI"))
    repo.check_runs.append(row)
    suite = {
        "id": row.run.id,
        "head_sha": sha,
        "head_branch": next(iter(branches_at(repo, sha)), None),
    }
    shape = shapes.check_run(row) | {"check_suite": suite}
    action = "completed" if row.conclusion else "created"
    request.site.hooks.emit(repo, "check_run", request.login, action=action, check_run=shape)
    return Reply(shapes.check_run(row), 201)


@route("GET", REPO + "/commits/{ref}/check-runs")
def list_check_runs(request, sha):
    runs = [run for run in request.repo.workflow_runs if run.sha == sha]
    rows = [row for run in runs for row in jobs_of(run) if request.site.lists_checks][::-1]

    def shape(row):
        return shapes.check_run(row) | {"check_suite": {"id": row.run.id}}

    return request.page(rows, shape, lambda page: {"total_count": len(rows), "check_runs": page})


@route("POST", REPO + "/statuses/{sha}")
def create_status(request, sha):
    repo, body = request.repo, request.body
    row = request.site.row(sha=sha, state=request.need("state"), context=request.need("context"))
    row.description, row.target_url = body.get("description"), body.get("target_url")
    repo.statuses.append(row)
    branches = [{"name": name, "commit": {"sha": sha}} for name in branches_at(repo, sha)]
    fields = shapes.status(row) | {"sha": sha, "name": repo.name, "branches": branches}
    del fields["node_id"]
    request.site.hooks.emit(repo, "status", request.login, **fields)
    return Reply(shapes.status(row), 201)


@route("GET", REPO + "/commits/{ref}/status")
def combined_status(request, sha):
    rows = latest(request.repo.statuses, sha, "context")
    states = {row.state for row in rows}
    state = "success" if states == {"success"} else "pending"
    head = {"state": "failure" if states & {"failure", "error"} else state, "sha": sha}
    return request.page(
        rows, shapes.status, lambda page: head | {"total_count": len(rows), "statuses": page}
    )


@route("GET", REPO + "/actions/jobs/{job_id}/logs")
def job_log(request, number):
    """A check run's `output.text` doubles as its job's log."""
    run = by_id(request.repo.check_runs, number)
    location = f"{request.site.url}/_blob/{request.repo.id}/{run.id}"
    return Reply(status=302, headers={"Location": location})


@route("GET", "/_blob/{repo_id}/{job_id}")
def log_blob(request, repo_id, number):
    run = by_id(request.site.repo_by_id(repo_id).check_runs, number)
    return run.output.get("text") or ""
