-- Format 1. JSON columns hold the models of runs/records.py and runs/totals.py.

CREATE TABLE run (info TEXT NOT NULL);

CREATE TABLE episodes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- rises in the order of finishing
    id TEXT NOT NULL UNIQUE,
    task TEXT NOT NULL,
    agent TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    env TEXT NOT NULL,
    family TEXT NOT NULL,
    tier TEXT NOT NULL,
    split TEXT NOT NULL,
    reserved INTEGER NOT NULL,
    reward REAL,  -- NULL when unscored
    solved INTEGER NOT NULL,
    violated INTEGER NOT NULL,
    image TEXT REFERENCES images (digest),
    summary TEXT NOT NULL,
    UNIQUE (task, agent, repeat)
);

-- Kept apart, so that listing episodes never reads a transcript.
CREATE TABLE transcripts (
    number INTEGER PRIMARY KEY REFERENCES episodes (number),
    content BLOB NOT NULL  -- zlib of the JSON {opening, steps, panels}
);

CREATE TABLE images (digest TEXT PRIMARY KEY, packages TEXT NOT NULL);

-- One row for each agent, family, tier and split, changed in the same transaction as `episodes`.
CREATE TABLE totals (key TEXT NOT NULL UNIQUE, totals TEXT NOT NULL);

-- The steps so far of episodes that are being played.
CREATE TABLE live (id TEXT NOT NULL, task TEXT NOT NULL, agent TEXT NOT NULL, step TEXT NOT NULL);
