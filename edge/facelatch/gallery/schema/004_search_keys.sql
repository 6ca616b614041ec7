-- The start of each template again, so that a recogniser starts without reading the templates.
CREATE TABLE search_keys (
    person_id TEXT NOT NULL,
    version TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (person_id, version),
    FOREIGN KEY (person_id, version) REFERENCES signatures ON DELETE CASCADE ON UPDATE CASCADE
) STRICT;

-- Whose faces changed last, so that a recogniser catches up without reading everyone.
CREATE TABLE face_changes (
    number INTEGER PRIMARY KEY,
    person_id TEXT NOT NULL
) STRICT;

CREATE TRIGGER face_replaced AFTER UPDATE OF face_revision ON people
WHEN old.face_revision IS NOT new.face_revision
BEGIN
    INSERT INTO face_changes (person_id) VALUES (new.id);
END;

CREATE TRIGGER face_removed AFTER DELETE ON people
WHEN old.face_revision IS NOT NULL
BEGIN
    INSERT INTO face_changes (person_id) VALUES (old.id);
END;

CREATE TRIGGER face_changes_pruned AFTER INSERT ON face_changes
BEGIN
    DELETE FROM face_changes WHERE number <= new.number - 1000;
END;

CREATE INDEX retention_not_started ON people (id) WHERE retained_from IS NULL;
