-- Running totals over the people whose ids begin alike, so that a report to the hub reads nobody.
CREATE TABLE buckets (
    prefix TEXT PRIMARY KEY,
    people INTEGER NOT NULL,
    lacking_faces INTEGER NOT NULL,
    digest INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO buckets
SELECT substr(id, 1, 2), count(*), sum(face IS NULL AND face_digest IS NOT NULL), sum(fingerprint)
FROM people GROUP BY 1;

CREATE TRIGGER person_counted AFTER INSERT ON people
BEGIN
    INSERT INTO buckets
    VALUES (substr(new.id, 1, 2), 1, new.face IS NULL AND new.face_digest IS NOT NULL, new.fingerprint)
    ON CONFLICT (prefix) DO UPDATE SET
        people = people + 1,
        lacking_faces = lacking_faces + excluded.lacking_faces,
        digest = digest + excluded.digest;
END;

CREATE TRIGGER person_recounted AFTER UPDATE OF face, face_digest, fingerprint ON people
BEGIN
    UPDATE buckets SET
        lacking_faces = lacking_faces
            + (new.face IS NULL AND new.face_digest IS NOT NULL)
            - (old.face IS NULL AND old.face_digest IS NOT NULL),
        digest = digest + new.fingerprint - old.fingerprint
    WHERE prefix = substr(new.id, 1, 2);
END;

CREATE TRIGGER person_uncounted AFTER DELETE ON people
BEGIN
    UPDATE buckets SET
        people = people - 1,
        lacking_faces = lacking_faces - (old.face IS NULL AND old.face_digest IS NOT NULL),
        digest = digest - old.fingerprint
    WHERE prefix = substr(old.id, 1, 2);
END;
