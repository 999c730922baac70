-- The limits that the owner has set on a token, as JSON.
ALTER TABLE tokens ADD COLUMN limits TEXT NOT NULL DEFAULT '{}';
ALTER TABLE tokens ADD COLUMN last_used INTEGER;
