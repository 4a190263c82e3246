-- What a turn leaves besides its messages. `question` is the place of the user's message in its
-- chat, from 0.
CREATE TABLE turns (
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    question INTEGER NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (chat, question)
);
