-- From format 1 to 2. `account` is the JSON of what is spent and held under a cost limit, and is
-- replaced only by a writer who has read its latest `account_number`.
ALTER TABLE runlines.rounds ADD account text, ADD account_number bigint NOT NULL DEFAULT 0;
UPDATE runlines.format SET version = 2;
