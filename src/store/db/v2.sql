-- All that is true of a work item, as one value.
CREATE TABLE items (
    item      TEXT PRIMARY KEY COLLATE NOCASE,
    -- What can be asked of it without reading the value.
    marks     INTEGER NOT NULL,
    -- Set from a commit until the item's JSON records are written: digests of what they held.
    unwritten TEXT,
    -- When the operator put it first in the queue, and when it looks at its blockers once more.
    bumped_at   INTEGER,
    second_look INTEGER,
    value     TEXT NOT NULL
);
CREATE INDEX items_second_look ON items (second_look) WHERE second_look IS NOT NULL;
CREATE INDEX items_marks ON items (marks, item);
CREATE INDEX items_unwritten ON items (item) WHERE unwritten IS NOT NULL;

-- Each session of an item, so that a pull request finds its work items and no name is used twice.
CREATE TABLE sessions (
    item    TEXT NOT NULL COLLATE NOCASE,
    session TEXT NOT NULL COLLATE NOCASE,
    name    TEXT NOT NULL,
    -- Whether the item's own session is live.
    live    INTEGER NOT NULL,
    PRIMARY KEY (item, session)
) WITHOUT ROWID;
CREATE INDEX sessions_session ON sessions (session);
CREATE INDEX sessions_name ON sessions (name);

-- The labels of each live item, so that the queue is ordered without reading a value.
CREATE TABLE labels (
    item  TEXT NOT NULL COLLATE NOCASE,
    label TEXT NOT NULL COLLATE NOCASE,
    PRIMARY KEY (item, label)
) WITHOUT ROWID;

-- The tickets whose news an item wants before its agent starts.
CREATE TABLE awaited (
    item   TEXT NOT NULL COLLATE NOCASE,
    ticket TEXT NOT NULL COLLATE NOCASE,
    -- Whether that holds it back.
    blocks INTEGER NOT NULL,
    PRIMARY KEY (item, ticket)
) WITHOUT ROWID;
CREATE INDEX awaited_ticket ON awaited (ticket);

-- Each JSON record as it was last written or read, so that a listing reads only the changed ones.
CREATE TABLE stamps (
    file  TEXT PRIMARY KEY,
    item  TEXT NOT NULL COLLATE NOCASE,
    stamp TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX stamps_item ON stamps (item);

-- What a step has left to be done on this machine, in order.
CREATE TABLE tasks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    item     TEXT NOT NULL COLLATE NOCASE,
    key      TEXT NOT NULL,
    task     TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due_at   INTEGER NOT NULL,
    error    TEXT NOT NULL DEFAULT ''
);
CREATE INDEX tasks_item ON tasks (item, id);

ALTER TABLE inbox RENAME COLUMN note TO outcome;

UPDATE inbox SET activity = json_set(
    activity,
    '$.actor',
    iif(activity ->> 'origin' = 'slack', 'slack:', 'local:') || (activity ->> 'actor')
) WHERE activity ->> 'origin' IN ('slack', 'operator') AND activity ->> 'actor' IS NOT NULL;

-- Each is judged again, in case what held it is gone.
UPDATE inbox SET due_at = 0 WHERE state = 'held';
UPDATE inbox SET due_at = NULL WHERE state = 'waiting';
