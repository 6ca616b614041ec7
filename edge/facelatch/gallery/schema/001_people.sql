CREATE TABLE state (
    version INTEGER NOT NULL,  -- rises with every change to who may enter
    standing TEXT NOT NULL,    -- how far a hub's changes have been applied
    hub_heard TEXT             -- when a hub last vouched for everyone here
) STRICT;
INSERT INTO state VALUES (0, '{}', NULL);

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    card TEXT UNIQUE,
    access TEXT NOT NULL,
    face TEXT,               -- a summary; NULL for someone with no enrolment
    face_revision INTEGER,   -- the gallery's version when the enrolment was stored
    face_digest TEXT,
    fingerprint INTEGER NOT NULL DEFAULT 0,  -- of all that a hub would send of them
    last_admitted TEXT,
    retained_from TEXT       -- NULL until a trusted clock has started the retention period
) STRICT;
CREATE INDEX people_by_name ON people (name);
CREATE INDEX fingerprints ON people (fingerprint);

-- The large values have tables of their own, so that listing people reads none of them.
CREATE TABLE enrolments (
    person_id TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE,
    data BLOB NOT NULL
) STRICT;

CREATE TABLE signatures (
    person_id TEXT NOT NULL REFERENCES enrolments ON DELETE CASCADE,
    version TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (person_id, version)  -- two, while the door changes its model
) STRICT;
