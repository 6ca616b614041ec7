CREATE TABLE state (
    version INTEGER NOT NULL  -- rises with every change to who may enter
) STRICT;
INSERT INTO state VALUES (0);

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    card TEXT UNIQUE,
    access TEXT NOT NULL,
    face TEXT,               -- a summary; NULL for someone with no enrolment
    face_revision INTEGER,   -- the gallery's version when the enrolment was stored
    last_admitted TEXT,
    retained_from TEXT       -- NULL until a trusted clock has started the retention period
) STRICT;
CREATE INDEX people_by_name ON people (name);

-- The large values have tables of their own, so that listing people reads none of them.
CREATE TABLE enrolments (
    person_id TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE,
    data BLOB NOT NULL
) STRICT;

CREATE TABLE signatures (
    person_id TEXT PRIMARY KEY REFERENCES enrolments ON DELETE CASCADE,
    version TEXT NOT NULL,
    data BLOB NOT NULL
) STRICT;
