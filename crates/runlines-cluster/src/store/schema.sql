-- Format 1, which format-2.sql goes on from.
-- Times are microseconds since 1970, and bodies are JSON as in run.db.
CREATE SCHEMA IF NOT EXISTS runlines;

CREATE TABLE runlines.format (version integer NOT NULL);
INSERT INTO runlines.format VALUES (1);

CREATE TABLE runlines.rounds (
    round bigint PRIMARY KEY,
    run text NOT NULL,
    -- Of runlines. Another one might word its prompts otherwise.
    version text NOT NULL,
    suite text NOT NULL,
    trials bigint NOT NULL,
    stop text,
    -- Kept only for a run with a limit on calls.
    calls bigint NOT NULL,
    -- What the round's account starts from.
    cost float8 NOT NULL,
    unpriced_calls bigint NOT NULL DEFAULT 0
);

CREATE TABLE runlines.cases (
    round bigint,
    place bigint,
    body text NOT NULL,
    PRIMARY KEY (round, place)
);

CREATE TABLE runlines.trials (
    round bigint,
    position bigint,
    trial bigint NOT NULL,
    place bigint NOT NULL,
    repetition bigint NOT NULL,
    -- How many events it came with, and how many it has.
    brought bigint NOT NULL,
    length bigint NOT NULL,
    -- The only attempt that may write.
    attempt bigint NOT NULL DEFAULT 0,
    -- The transaction that last wrote, by which the client finds what is new.
    changed xid8,
    PRIMARY KEY (round, position)
);
CREATE INDEX ON runlines.trials (changed);

CREATE TABLE runlines.events (
    round bigint,
    position bigint,
    number bigint,
    at bigint NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (round, position, number)
);

-- The last turn given out at each endpoint that has a requests_per_minute.
CREATE TABLE runlines.turns (endpoint text PRIMARY KEY, at timestamptz NOT NULL);
