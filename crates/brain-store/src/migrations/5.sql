-- What was done under the house rules that limit how often. A row counts until `until`.
CREATE TABLE rule_counts (
    key TEXT NOT NULL,
    times INTEGER NOT NULL,
    until INTEGER NOT NULL
) STRICT;
