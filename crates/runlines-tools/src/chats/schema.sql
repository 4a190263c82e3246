CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    namespace TEXT NOT NULL,
    title TEXT,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    metadata TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX chats_by_update ON chats (namespace, updated_at);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    message TEXT NOT NULL
);
CREATE INDEX messages_by_chat ON messages (chat);

CREATE VIRTUAL TABLE message_words USING fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TRIGGER forget_words AFTER DELETE ON messages BEGIN
    DELETE FROM message_words WHERE rowid = old.id;
END;
