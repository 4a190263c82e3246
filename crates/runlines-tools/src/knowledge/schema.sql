-- A file's name is relative to the workspace if it lies inside, and absolute otherwise.
-- Its digest covers its text and how that was split.
CREATE TABLE files (name TEXT PRIMARY KEY, digest BLOB NOT NULL);

CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file TEXT NOT NULL REFERENCES files ON DELETE CASCADE,
    position INTEGER NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX chunks_by_file ON chunks (file);

CREATE VIRTUAL TABLE chunk_words USING fts5 (
    words, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER forget_words AFTER DELETE ON chunks BEGIN
    DELETE FROM chunk_words WHERE rowid = old.id;
END;

-- Little-endian 32-bit floats, of length 1.
CREATE TABLE vectors (chunk INTEGER PRIMARY KEY REFERENCES chunks ON DELETE CASCADE, vector BLOB NOT NULL);

-- One row. `probe` is the model's vector for a fixed text. `revision` rises with each change.
CREATE TABLE state (revision INTEGER NOT NULL, chunks INTEGER NOT NULL, model TEXT, probe BLOB);
INSERT INTO state VALUES (0, 0, NULL, NULL);
CREATE TRIGGER chunk_added AFTER INSERT ON chunks BEGIN
    UPDATE state SET chunks = chunks + 1;
END;
CREATE TRIGGER chunk_removed AFTER DELETE ON chunks BEGIN
    UPDATE state SET chunks = chunks - 1, revision = revision + 1;
END;
CREATE TRIGGER vector_added AFTER INSERT ON vectors BEGIN
    UPDATE state SET revision = revision + 1;
END;
