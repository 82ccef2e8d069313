"""Prints reference.jsonl: the vectors that the sentence-transformers package gives."""

import json

from sentence_transformers import SentenceTransformer

TEXTS = [
    "How do I reset my password?",
    "",
    'Größe: 5 m² — naïve café, 東京 🙂\n\tfn main() { println!("[SEP]"); }',
    # With its two marks, this fills the model's window of 256 tokens.
    "one " * 253 + "end",
]

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
for text, vector in zip(TEXTS, model.encode(TEXTS).tolist()):
    print(json.dumps([text, [round(number, 6) for number in vector]], separators=(",", ":")))
