CREATE TABLE retrieval_settings (embedder TEXT NOT NULL, dimensions INTEGER NOT NULL);

CREATE TABLE retrieval_documents (source TEXT PRIMARY KEY, digest BLOB NOT NULL);

CREATE TABLE retrieval_passages (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL REFERENCES retrieval_documents ON DELETE CASCADE,
    section TEXT NOT NULL,
    text TEXT NOT NULL,
    digest BLOB NOT NULL
);
CREATE INDEX retrieval_passages_by_source ON retrieval_passages (source);
CREATE INDEX retrieval_passages_by_digest ON retrieval_passages (digest);

-- Apart from the text, since a search reads every vector.
CREATE TABLE retrieval_vectors (
    id INTEGER PRIMARY KEY REFERENCES retrieval_passages ON DELETE CASCADE,
    vector BLOB NOT NULL
);

CREATE VIRTUAL TABLE retrieval_words USING fts5 (
    section, text, content = retrieval_passages, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER retrieval_passage_removed AFTER DELETE ON retrieval_passages BEGIN
    INSERT INTO retrieval_words (retrieval_words, rowid, section, text) VALUES ('delete', old.id, old.section, old.text);
END;
