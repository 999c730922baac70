-- The present secrets of each token that was made by OAuth, as digests. A refresh replaces them, so a
-- token never has more than one row.
CREATE TABLE oauth_secrets (
    token INTEGER PRIMARY KEY,
    client_id TEXT NOT NULL,
    resource TEXT NOT NULL,
    -- The part that all of one token's refresh tokens share, by which an old one is known.
    family BLOB NOT NULL UNIQUE,
    refresh BLOB NOT NULL,
    access BLOB NOT NULL UNIQUE,
    access_expires INTEGER NOT NULL
) STRICT;
