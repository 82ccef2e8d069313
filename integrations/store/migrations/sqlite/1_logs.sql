-- AUTOINCREMENT never gives a key twice, so a writer of a deleted log cannot reach its successor.
CREATE TABLE typed_agent_logs (
    log        INTEGER PRIMARY KEY AUTOINCREMENT,
    kind       TEXT NOT NULL,
    id         TEXT NOT NULL,
    records    INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    UNIQUE (kind, id)
) STRICT;

CREATE TABLE typed_agent_records (
    log      INTEGER NOT NULL REFERENCES typed_agent_logs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    format   INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (log, position)
) STRICT;
