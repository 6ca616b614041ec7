CREATE TABLE parts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,  -- keys, config, migrations, or a table, which may have many parts
    text TEXT NOT NULL
) STRICT;
CREATE INDEX parts_by_name ON parts (name);
