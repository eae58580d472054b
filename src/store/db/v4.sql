-- So that a long queue is passed over without reading its rows or its items.
CREATE INDEX inbox_line ON inbox (lane, session, state, outcome, changed_at) WHERE state <> 'done';
CREATE INDEX items_bumped ON items (item, bumped_at) WHERE bumped_at IS NOT NULL;

-- These tables stay empty without a cluster.

-- What has been accepted here and is not yet in NATS, in order.
CREATE TABLE relay (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The lane whose step passed it on, if it came by no ingress.
    source      TEXT COLLATE NOCASE,
    -- It waits until that lane's record has this many changes, as its reader may look there.
    follows     INTEGER,
    -- For a cursor: which one, since only its last value counts.
    name        TEXT UNIQUE,
    body        TEXT NOT NULL,
    accepted_at INTEGER NOT NULL
);

-- The lanes that this member owns, or that are coming or going.
CREATE TABLE held (
    lane     TEXT PRIMARY KEY COLLATE NOCASE,
    stage    TEXT NOT NULL,
    -- Of its record in NATS: the last revision known, and the term and digest last written.
    revision INTEGER NOT NULL,
    term     INTEGER NOT NULL,
    digest   TEXT NOT NULL DEFAULT '',
    -- The last of its activities in the stream that is in the inbox.
    through  INTEGER NOT NULL,
    -- How often it has changed, and how many of those changes its record has.
    changes  INTEGER NOT NULL DEFAULT 1,
    saved    INTEGER NOT NULL DEFAULT 0,
    notes    TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX held_unsaved ON held (lane) WHERE changes > saved;
CREATE INDEX held_moving ON held (lane) WHERE stage <> 'working';

-- Which of the keys in `seen` go with a lane when it moves.
CREATE TABLE held_keys (
    lane TEXT NOT NULL COLLATE NOCASE,
    key  TEXT NOT NULL,
    at   INTEGER NOT NULL,
    PRIMARY KEY (lane, key)
) WITHOUT ROWID;

-- The lane that a post moves with.
ALTER TABLE outbox ADD COLUMN owner TEXT COLLATE NOCASE;

CREATE TRIGGER item_stored AFTER INSERT ON items
BEGIN UPDATE held SET changes = changes + 1 WHERE lane = new.item; END;
CREATE TRIGGER row_added AFTER INSERT ON inbox
BEGIN UPDATE held SET changes = changes + 1 WHERE lane = new.lane; END;
CREATE TRIGGER row_changed AFTER UPDATE ON inbox
WHEN (old.state, old.outcome, old.session, old.marker) IS NOT (new.state, new.outcome, new.session, new.marker)
BEGIN UPDATE held SET changes = changes + 1 WHERE lane = new.lane; END;
CREATE TRIGGER task_done AFTER DELETE ON tasks
BEGIN UPDATE held SET changes = changes + 1 WHERE lane = old.item; END;
-- A reaction, whose lane is its key, may be repeated or lost.
CREATE TRIGGER post_added AFTER INSERT ON outbox WHEN new.lane <> new.key
BEGIN UPDATE held SET changes = changes + 1 WHERE lane = new.owner; END;
CREATE TRIGGER post_changed AFTER UPDATE OF due_at ON outbox WHEN new.lane <> new.key
BEGIN UPDATE held SET changes = changes + 1 WHERE lane = new.owner; END;
CREATE TRIGGER post_done AFTER DELETE ON outbox WHEN old.lane <> old.key
BEGIN UPDATE held SET changes = changes + 1 WHERE lane = old.owner; END;

-- A copy of every record in NATS, so that any process can read the whole cluster.
CREATE TABLE mirror (
    lane     TEXT PRIMARY KEY COLLATE NOCASE,
    revision INTEGER NOT NULL,
    -- These four repeat parts of the claim.
    owner    TEXT,
    is_busy  INTEGER NOT NULL,
    in_line  INTEGER NOT NULL,
    marks    INTEGER NOT NULL,
    claim    TEXT NOT NULL,
    -- Null for a lane that is at work here, whose own tables say more.
    item     TEXT,
    mail     TEXT
);
CREATE INDEX mirror_busy ON mirror (owner) WHERE is_busy;
CREATE INDEX mirror_in_line ON mirror (lane) WHERE in_line;
CREATE INDEX mirror_marks ON mirror (marks) WHERE item IS NOT NULL;

-- As `sessions` and `awaited`, for the items of other members.
CREATE TABLE mirror_sessions (
    item    TEXT NOT NULL COLLATE NOCASE,
    session TEXT NOT NULL COLLATE NOCASE,
    live    INTEGER NOT NULL,
    PRIMARY KEY (item, session)
) WITHOUT ROWID;
CREATE INDEX mirror_sessions_session ON mirror_sessions (session);

CREATE TABLE mirror_awaited (
    item   TEXT NOT NULL COLLATE NOCASE,
    ticket TEXT NOT NULL COLLATE NOCASE,
    blocks INTEGER NOT NULL,
    PRIMARY KEY (item, ticket)
) WITHOUT ROWID;
CREATE INDEX mirror_awaited_ticket ON mirror_awaited (ticket);

CREATE VIEW sessions_anywhere AS
SELECT item, session, live FROM sessions UNION ALL SELECT item, session, live FROM mirror_sessions;
CREATE VIEW awaited_anywhere AS
SELECT item, ticket, blocks FROM awaited UNION ALL SELECT item, ticket, blocks FROM mirror_awaited;

-- The lanes on which this member may act while it has its lease.
CREATE VIEW at_work AS
SELECT lane FROM held WHERE stage = 'working'
AND term = (SELECT CAST(value AS INTEGER) FROM entries WHERE space = 'cluster-1' AND key = 'term');
