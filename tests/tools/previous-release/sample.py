"""tests/samples/release-21: written with placeholders, and read with them filled in."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatch
from pathlib import Path

import panes
from scenario import SETTINGS
from world import REPO

SAMPLE = Path(__file__).resolve().parents[2] / "samples/release-21"
# The test's own config, what belongs to a process, and what is derived from a file's inode.
LEFT_OUT = (
    *("cli-config.yaml", ".env", "local/last-good-config.yaml", "local/inbox.db*", "*.git"),
    *("*.pid", "*.lock", "*.out", "*/process", "local/locks/*", "local/run/*", "local/summaries/*"),
)
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
SECONDS_OR_MILLIS = re.compile(r"(?<![\w.])(\d{10})(\d{3})?(?!\w)")
DAY = 86_400


def folders(world):
    return {
        "root": world.root,
        "worktrees": world.worktrees,
        "transcripts": world.home / ".claude/projects",
    }


def placeholders(world):
    """A longer path comes before one that it begins with."""
    return {
        "@ROOT@": str(world.root),
        "@HOME@": str(world.home),
        "@PROGRAMS@": str(world.programs),
        "@FOLDER@": str(world.folder),
        "@FOLDER-NAME@": re.sub(r"[^A-Za-z0-9]", "-", str(world.folder)),
        "@GITHUB@": world.github,
    }


def files_in(folder):
    return [path for path in sorted(folder.rglob("*")) if path.is_file()]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write(world):
    def masked(text):
        for name, value in placeholders(world).items():
            text = text.replace(value, name)
        return text

    shutil.rmtree(SAMPLE, ignore_errors=True)
    for name, folder in folders(world).items():
        for path in files_in(folder):
            within = str(path.relative_to(folder))
            if not any(fnmatch(within, pattern) for pattern in LEFT_OUT):
                put(SAMPLE / name / masked(within), masked(path.read_text()))
    with closing(sqlite3.connect(world.root / "local/inbox.db")) as db:
        [version] = db.execute("PRAGMA user_version").fetchone()
        lines = ["PRAGMA journal_mode = WAL;", f"PRAGMA user_version = {version};", *db.iterdump()]
    put(SAMPLE / "inbox.sql", masked("\n".join(lines)) + "\n")
    for name, value in {
        "settings": SETTINGS,
        "panes": panes.describe(world),
        "github": world.control("history"),
        "captured": {"at": int(time.time())},
    }.items():
        put(SAMPLE / f"{name}.json", masked(json.dumps(value, indent=2)) + "\n")


def moved_to_now(text, captured, now):
    """Old keys are pruned and an outage is waited out for hours only, so the sample can't age."""

    def timestamp(found):
        moment = datetime.fromisoformat(found[0]).replace(tzinfo=UTC)
        if abs(moment.timestamp() - captured) > DAY:
            return found[0]
        return (moment + timedelta(seconds=now - captured)).strftime("%Y-%m-%dT%H:%M:%S")

    def number(found):
        if abs(int(found[1]) - captured) > DAY:
            return found[0]
        return f"{int(found[1]) + now - captured}{found[2] or ''}"

    return SECONDS_OR_MILLIS.sub(number, TIMESTAMP.sub(timestamp, text))


def with_keys_moved(dump, captured, now):
    """Some activities have their time in their key, of which the database holds a digest."""

    def digest(key):
        return hashlib.sha256(key.encode()).hexdigest()[:24]

    for key in set(re.findall(r'{"key":"([^"]+)"', dump)):
        dump = dump.replace(digest(key), digest(moved_to_now(key, captured, now)))
    return dump


def restore(world):
    captured = json.loads((SAMPLE / "captured.json").read_text())["at"]
    now = int(time.time()) - 1

    def filled(text):
        text = moved_to_now(text, captured, now)
        for name, value in placeholders(world).items():
            text = text.replace(name, value)
        return text

    def read(name):
        return filled((SAMPLE / name).read_text())

    def copy(name, folder):
        for path in files_in(SAMPLE / name):
            put(folder / filled(str(path.relative_to(SAMPLE / name))), read(path))

    os.umask(0o077)
    for change in json.loads(read("github.json")):
        world.control("settings", stopped_at=change.pop("at"))
        world.call(**change)
    world.control("settings", stopped_at=None)

    world.run("git", "clone", "-q", f"https://github.com/{REPO}.git", world.clone)
    for kept in sorted((SAMPLE / "worktrees").iterdir()):
        checkout = world.worktrees / kept.name
        world.run("git", "worktree", "add", "-q", "--detach", checkout, cwd=world.clone)
    for name, folder in folders(world).items():
        copy(name, folder)
    dump = with_keys_moved((SAMPLE / "inbox.sql").read_text(), captured, now)
    with closing(sqlite3.connect(world.root / "local/inbox.db")) as db:
        db.executescript(filled(dump))

    trusted = {str(world.worktrees): {"hasTrustDialogAccepted": True}}
    put(world.home / ".claude.json", json.dumps({"projects": trusted}))
    for pane in json.loads(read("panes.json")):
        panes.start(world, pane)
    # Their hooks have just reported a start that the old release never saw.
    copy("root/local/agents", world.root / "local/agents")
