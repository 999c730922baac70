-- What a request will do and why it was decided so, in the names that the house had at the time.
-- Older rows have neither. `trust` is JSON, and only a card has it.
ALTER TABLE journal ADD COLUMN headline TEXT NOT NULL DEFAULT '';
ALTER TABLE journal ADD COLUMN why TEXT NOT NULL DEFAULT '';
ALTER TABLE journal ADD COLUMN trust TEXT;
ALTER TABLE cards ADD COLUMN headline TEXT NOT NULL DEFAULT '';
ALTER TABLE cards ADD COLUMN why TEXT NOT NULL DEFAULT '';
ALTER TABLE cards ADD COLUMN trust TEXT;
-- JSON: the ids behind a finding that no house check found, and what the owner can do about it.
ALTER TABLE findings ADD COLUMN advice TEXT;
