-- Every card in a person's access record, lost ones too, so that each has one holder.
CREATE TABLE cards (
    card TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE
) STRICT;
CREATE INDEX cards_by_person ON cards (person_id);
INSERT INTO cards SELECT card, id FROM people WHERE card IS NOT NULL;
UPDATE people SET card = NULL;  -- SQLite cannot drop a unique column

CREATE TABLE failed_tries (
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    factor TEXT NOT NULL,  -- the salt of a PIN, or the card that the faces followed
    failures INTEGER NOT NULL,
    PRIMARY KEY (person_id, factor)
) STRICT;
