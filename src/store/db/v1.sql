-- One row per accepted activity, from acceptance until it is pruned.
CREATE TABLE inbox (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Whose queue it is in; a pull request's activity moves to its work item's.
    lane        TEXT NOT NULL COLLATE NOCASE,
    -- The order within a lane: when it happened, then its rank within that second.
    second      INTEGER NOT NULL,
    rank        INTEGER NOT NULL,
    activity    TEXT NOT NULL,
    state       TEXT NOT NULL,
    -- Set once decided: the session that gets it, and the words for the agent.
    session     TEXT COLLATE NOCASE,
    text        TEXT,
    -- Shared by the rows that go out as one prompt.
    marker      TEXT,
    attempts    INTEGER NOT NULL DEFAULT 0,
    -- When to look at it next; null when only a command can move it.
    due_at      INTEGER,
    -- What it waits for, why it failed, or how it ended.
    note        TEXT NOT NULL DEFAULT '',
    accepted_at INTEGER NOT NULL,
    changed_at  INTEGER NOT NULL
);
CREATE INDEX inbox_open ON inbox (lane, second, rank) WHERE state <> 'done';
CREATE INDEX inbox_due ON inbox (due_at) WHERE due_at IS NOT NULL;

-- Digests of accepted keys. They outlive their rows.
CREATE TABLE seen (
    key TEXT PRIMARY KEY,
    at  INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE outbox (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    key         TEXT NOT NULL,
    -- Rows of one lane leave in order.
    lane        TEXT NOT NULL COLLATE NOCASE,
    outgoing    TEXT NOT NULL,
    attempts    INTEGER NOT NULL DEFAULT 0,
    due_at      INTEGER NOT NULL,
    error       TEXT NOT NULL DEFAULT '',
    accepted_at INTEGER NOT NULL
);
CREATE INDEX outbox_lane ON outbox (lane, id);

-- Cursors, ETags, budgets and counters, as JSON.
CREATE TABLE entries (
    space TEXT NOT NULL,
    key   TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (space, key)
) WITHOUT ROWID;

INSERT INTO entries VALUES ('inbox', 'createdAt', unixepoch());
