-- What the hub has erased, for reminding it after a restore. No name or face is kept.
CREATE TABLE erased (
    id TEXT NOT NULL,
    face_digest TEXT NOT NULL,  -- empty if the whole person was erased
    PRIMARY KEY (id, face_digest)
) STRICT, WITHOUT ROWID;

DROP INDEX fingerprints;
CREATE INDEX fingerprints ON people (id, fingerprint);
-- A digest with no face is one that the hub wants here, and has yet to send.
CREATE INDEX lacking_faces ON people (face_digest) WHERE face IS NULL AND face_digest IS NOT NULL;
