-- Every card in a person's access record, lost ones too, so that each has one holder.
CREATE TABLE cards (
    card TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE
) STRICT;
CREATE INDEX cards_by_person ON cards (person_id);
INSERT INTO cards SELECT card, id FROM people WHERE card IS NOT NULL;
UPDATE people SET card = NULL;  -- SQLite cannot drop a unique column

CREATE TABLE pin_failures (
    person_id TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE,
    salt TEXT NOT NULL,  -- of the PIN that was tried: a new PIN starts afresh
    failures INTEGER NOT NULL
) STRICT;
