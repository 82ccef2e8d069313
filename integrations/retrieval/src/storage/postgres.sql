CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE retrieval_settings (embedder text NOT NULL, dimensions integer NOT NULL);

CREATE TABLE retrieval_documents (source text PRIMARY KEY, digest bytea NOT NULL);

CREATE TABLE retrieval_passages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text NOT NULL REFERENCES retrieval_documents ON DELETE CASCADE,
    section text NOT NULL,
    text text NOT NULL,
    digest bytea NOT NULL,
    words tsvector NOT NULL GENERATED ALWAYS AS (to_tsvector('english', section || ' ' || text)) STORED,
    embedding vector({dimensions}) NOT NULL
);
CREATE INDEX ON retrieval_passages (source);
CREATE INDEX ON retrieval_passages (digest);
CREATE INDEX ON retrieval_passages USING gin (words);
