CREATE TABLE state (
    journal_id TEXT NOT NULL,
    last_seq INTEGER NOT NULL,
    sent_seq INTEGER NOT NULL  -- the broker has acknowledged every entry up to this one
) STRICT;
INSERT INTO state VALUES (lower(hex(randomblob(16))), 0, 0);

CREATE TABLE entries (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    time_s REAL NOT NULL,
    body TEXT NOT NULL
) STRICT;
