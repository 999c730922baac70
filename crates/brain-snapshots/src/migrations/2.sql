-- Whether Home Assistant loaded the edit at once, so that its undo has it loaded too.
ALTER TABLE edits ADD COLUMN loaded INTEGER NOT NULL DEFAULT 0;

-- What an edit changed through Home Assistant's API. Both sides are JSON, with null for an object
-- that is not there. `after` is NULL until it has been read back.
CREATE TABLE objects (
    edit INTEGER NOT NULL REFERENCES edits ON DELETE CASCADE,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    before TEXT NOT NULL,
    after TEXT,
    PRIMARY KEY (edit, key)
) STRICT;

-- Which edits each undo took back.
CREATE TABLE undone (
    undo INTEGER NOT NULL REFERENCES edits ON DELETE CASCADE,
    edit INTEGER NOT NULL,
    PRIMARY KEY (undo, edit)
) STRICT;
