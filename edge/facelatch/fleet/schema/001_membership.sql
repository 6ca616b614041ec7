CREATE TABLE membership (
    json TEXT NOT NULL,
    starts INTEGER NOT NULL  -- the first half of a report's serial
) STRICT;
