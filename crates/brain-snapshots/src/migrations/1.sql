CREATE TABLE contents (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

-- The folder that is watched. One row at most.
CREATE TABLE watched (root BLOB NOT NULL) STRICT;

-- Each file as it was last accepted. Versions and stamps are JSON.
CREATE TABLE known (path BLOB PRIMARY KEY, version TEXT NOT NULL, stamp TEXT NOT NULL) STRICT;

-- `at` is in seconds since 1970. An undo is pending until all its files are written.
CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    root BLOB NOT NULL,
    kind TEXT NOT NULL,
    who TEXT NOT NULL,
    what TEXT NOT NULL,
    pending INTEGER NOT NULL
) STRICT;

CREATE TABLE changes (
    edit INTEGER NOT NULL REFERENCES edits ON DELETE CASCADE,
    path BLOB NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    PRIMARY KEY (edit, path)
) STRICT;
