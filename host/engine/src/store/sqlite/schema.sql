CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    status TEXT NOT NULL,
    started INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    wakes INTEGER,
    labels TEXT NOT NULL,
    records INTEGER NOT NULL,
    entries INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    deaths INTEGER NOT NULL,
    plan BLOB NOT NULL,
    owner TEXT,
    -- The commit that last changed it, so that other hosts can ask what is new.
    version INTEGER NOT NULL
) STRICT;
CREATE INDEX runs_by_version ON runs (version);

CREATE TABLE commits (last INTEGER NOT NULL) STRICT;
INSERT INTO commits VALUES (0);

CREATE TABLE chunks (run INTEGER NOT NULL, first INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (run, first)) STRICT;
CREATE TABLE snapshots (run INTEGER PRIMARY KEY, records INTEGER NOT NULL, body BLOB NOT NULL) STRICT;
CREATE TABLE blobs (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, body BLOB NOT NULL) STRICT;
CREATE TABLE uses (run INTEGER NOT NULL, blob INTEGER NOT NULL, PRIMARY KEY (run, blob)) STRICT, WITHOUT ROWID;

CREATE TABLE messages (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    sender TEXT NOT NULL,
    body BLOB NOT NULL,
    reply BLOB
) STRICT;
