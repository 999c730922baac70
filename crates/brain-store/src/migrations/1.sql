-- Times are milliseconds since 1970.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    mode TEXT NOT NULL,
    digest BLOB NOT NULL UNIQUE,
    created INTEGER NOT NULL,
    expires INTEGER,
    revoked INTEGER
) STRICT;

-- No index, so that a row costs one page of the write-ahead log.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    agent TEXT NOT NULL,
    channel TEXT NOT NULL,
    what TEXT NOT NULL,
    targets TEXT NOT NULL,
    request TEXT NOT NULL,
    verdict TEXT NOT NULL,
    step TEXT NOT NULL,
    reason TEXT NOT NULL,
    reach TEXT NOT NULL,
    unknown TEXT NOT NULL,
    before TEXT NOT NULL,
    card INTEGER,
    outcome TEXT NOT NULL,
    detail TEXT
) STRICT;

CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    agent TEXT NOT NULL,
    channel TEXT NOT NULL,
    what TEXT NOT NULL,
    targets TEXT NOT NULL,
    request TEXT NOT NULL,
    verdict TEXT NOT NULL,
    step TEXT NOT NULL,
    reason TEXT NOT NULL,
    reach TEXT NOT NULL,
    unknown TEXT NOT NULL,
    guarded INTEGER NOT NULL,
    always_allow TEXT,
    expires INTEGER NOT NULL,
    tag TEXT NOT NULL,
    status TEXT NOT NULL,
    answered_by TEXT
) STRICT;

CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    detail TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    count INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'open',
    about TEXT,
    fix TEXT
) STRICT;

-- `said` is a JSON list. `running` is JSON while Claude Code runs, for a daemon that starts meanwhile.
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL,
    title TEXT NOT NULL,
    began INTEGER NOT NULL,
    last_used INTEGER NOT NULL,
    said TEXT NOT NULL,
    claude_id TEXT,
    finding INTEGER,
    running TEXT
) STRICT;

-- What a conversation shows, as JSON, from place 0.
CREATE TABLE transcripts (
    conversation INTEGER NOT NULL,
    place INTEGER NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (conversation, place)
) STRICT;

-- Digests of one-time links, which have no key, and of browsers' cookies and keys.
CREATE TABLE sign_ins (
    digest BLOB PRIMARY KEY,
    key BLOB,
    expires INTEGER NOT NULL
) STRICT;

-- The camera looks that brAIn took on its own.
CREATE TABLE looks (
    at INTEGER NOT NULL,
    camera TEXT NOT NULL
) STRICT;

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    began INTEGER NOT NULL,
    status TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE kept (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
