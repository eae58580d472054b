"""Branches. Where a repository's `git` names a bare one, heads and conflicts are the real ones."""

import subprocess
from pathlib import Path

from issues import announce
from routing import REPO, route
from state import found

UNMOVING = "b" * 40


def tip(repo, branch):
    """Read from the files, since this is asked at every request."""
    if not repo.git:
        return UNMOVING
    name = f"refs/heads/{branch}"
    loose, packed = Path(repo.git, name), Path(repo.git, "packed-refs")
    if loose.is_file():
        return loose.read_text().strip()
    lines = packed.read_text().splitlines() if packed.exists() else []
    return next((line.split()[0] for line in lines if line.endswith(f" {name}")), None)


def move_head(item, sha):
    item.pull.sha = sha
    item.pull.pushes.append((sha, item.repo.site.now()))
    item.repo.touch(item)


def notice_pushes(site):
    for repo in {repo for repo in site.repos.values() if repo.git}:
        for item in repo.items.values():
            if item.pull and item.state == "open" and not item.pull.fork:
                sha = tip(repo, item.pull.head)
                if sha not in (None, item.pull.sha):
                    move_head(item, sha)
                    announce(item, "synchronize", item.author)


def mergeable(item):
    """As on GitHub, the first one to ask only has it worked out."""
    repo, pull = item.repo, item.pull
    if not repo.git:
        return True
    commits = (tip(repo, pull.base), pull.sha)
    if commits in repo.merges:
        return repo.merges[commits]
    command = ["git", "-C", repo.git, "-c", "safe.directory=*", "merge-tree", "--write-tree"]
    done = subprocess.run([*command, *commits], capture_output=True, check=False)
    repo.merges[commits] = done.returncode == 0
    return None


@route("GET", REPO + "/git/ref/{ref}", last_has_slashes=True)
def get_reference(request, name):
    sha = found(tip(request.repo, name.removeprefix("heads/")))
    return {"ref": f"refs/{name}", "object": {"type": "commit", "sha": sha}}
