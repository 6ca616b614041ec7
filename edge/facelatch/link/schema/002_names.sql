-- For taking a name out of past decisions when its owner is removed.
CREATE INDEX named ON entries (json_extract(body, '$.person_id'))
    WHERE json_extract(body, '$.person') IS NOT NULL;
