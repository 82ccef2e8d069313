CREATE TABLE typed_agent_logs (
    log        BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind       TEXT NOT NULL,
    -- Byte order, so that lists sort as they do on SQLite.
    id         TEXT COLLATE "C" NOT NULL,
    records    BIGINT NOT NULL,
    created_ms BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    UNIQUE (kind, id)
);

-- The body is TEXT because JSONB refuses \u0000, and would reorder what the checksum covers.
CREATE TABLE typed_agent_records (
    log      BIGINT NOT NULL REFERENCES typed_agent_logs ON DELETE CASCADE,
    position BIGINT NOT NULL,
    format   BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (log, position)
);
