"""REST: workflow runs and their jobs. A check run's `external_id` names the run that it is a job of."""

import zlib

import shapes
from routing import REPO, Refusal, Reply, route
from state import by_id

JOB_FIELDS = ("id", "name", "head_sha", "status", "conclusion", "completed_at", "html_url")


def run_for(repo, sha, label):
    """`CI` and `CI#2` are two runs of one workflow."""
    known = [run for run in repo.workflow_runs if (run.sha, run.label) == (sha, label)]
    if not known:
        known = [repo.site.run_row(repo=repo, sha=sha, label=label, status=None, conclusion=None)]
        repo.workflow_runs += known
    return known[0]


def jobs_of(run):
    """As on GitHub, a job that is run again takes the place of its earlier try."""
    return list({row.name: row for row in run.repo.check_runs if row.run is run}.values())


def state_of(run):
    if run.status:
        return run.status, run.conclusion
    results = [job.conclusion for job in jobs_of(run)]
    if None in results:
        return "in_progress", None
    bad = [result for result in results if result not in ("success", "skipped", "neutral")]
    return "completed", next(iter(bad), "success")


def shape(run):
    name, (status, conclusion) = run.label.split("#")[0], state_of(run)
    return {
        "id": run.id,
        "workflow_id": zlib.crc32(name.encode()),
        "event": "pull_request",
        "name": name,
        "path": name if name.endswith(".yml") else f".github/workflows/{name}.yml",
        "check_suite_id": run.id,
        "head_sha": run.sha,
        "head_branch": None,
        "status": status,
        "conclusion": conclusion,
        "updated_at": max(row.updated_at for row in [run, *jobs_of(run)]),
        "html_url": f"https://{run.repo.host}/{run.repo.name}/actions/runs/{run.id}",
        "pull_requests": [],
    }


@route("POST", "/_workflow_runs")
def set_run(request):
    """Gives a run a state that does not follow from its jobs, as when it never started."""
    repo = request.site.repo(request.need("repo"))
    run = run_for(repo, request.need("sha"), request.need("label"))
    run.status, run.conclusion = request.need("status"), request.body.get("conclusion")
    if run.conclusion:
        fields = {"action": "completed", "workflow_run": shape(run)}
        request.site.hooks.emit(repo, "workflow_run", request.login, **fields)
    return shape(run)


@route("GET", REPO + "/actions/runs")
def list_runs(request):
    sha = request.query.get("head_sha")
    rows = [run for run in reversed(request.repo.workflow_runs) if sha in (None, run.sha)]
    rows = rows if request.site.lists_checks else []
    return request.page(rows, shape, lambda page: {"total_count": len(rows), "workflow_runs": page})


@route("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs")
def rerun_failed_jobs(request, number):
    run = by_id(request.repo.workflow_runs, number)
    if state_of(run)[0] != "completed":
        raise Refusal(403, "This workflow is already running")
    for job in jobs_of(run):
        if job.conclusion not in ("success", "skipped", "neutral"):
            again = request.site.row(repo=run.repo, sha=run.sha, name=job.name, run=run)
            again.conclusion, again.output = None, {}
            run.repo.check_runs.append(again)
    return Reply({}, 201)


@route("GET", REPO + "/actions/runs/{run_id}/jobs")
def list_jobs(request, number):
    rows = jobs_of(by_id(request.repo.workflow_runs, number))

    def job(row):
        return {key: shapes.check_run(row)[key] for key in JOB_FIELDS}

    return request.page(rows, job, lambda page: {"total_count": len(rows), "jobs": page})
