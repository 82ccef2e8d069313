#!/usr/bin/env python3
"""Prints tasks of the Berkeley Function Calling Leaderboard, from PyPI's bfcl-eval: `bfcl.py bfcl_ids.txt`."""

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

PACKAGE = "bfcl-eval==2026.3.23"
TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """BFCL names its types as Python does."""
    schema = {key: value for key, value in schema.items() if (key, value) != ("type", "any") and key != "optional"}
    if "type" in schema:
        schema["type"] = TYPES.get(schema["type"], schema["type"])
    if "properties" in schema:
        schema["properties"] = {name: json_schema(field) for name, field in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = json_schema(schema["items"])
        # No list could equal one of these values.
        if "enum" in schema:
            schema["items"]["enum"] = schema.pop("enum")
    return schema


def task(job: str, question: dict[str, Any], answer: list[dict[str, Any]]) -> dict[str, Any]:
    said = {message["role"]: message["content"] for message in question["question"][0]}
    tools = [
        {"name": f["name"].replace(".", "_"), "description": f["description"], "schema": json_schema(f["parameters"])}
        for f in question["function"]
    ]
    calls = [{"name": name.replace(".", "_"), "arguments": given} for call in answer for name, given in call.items()]
    texts = {"instructions": said.get("system", ""), "prompt": said["user"]}
    return {"id": question["id"], "job": job, **texts, "tools": tools, "calls": calls}


def rows(wheel: zipfile.ZipFile, name: str) -> dict[str, Any]:
    lines = wheel.read(name).splitlines() if name in wheel.namelist() else []
    return {row["id"]: row for row in map(json.loads, lines)}


def main() -> None:
    jobs = {id: id.rsplit("_", 1)[0] for id in Path(sys.argv[1]).read_text().split()}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, PACKAGE], check=True)
        wheel = zipfile.ZipFile(next(Path(folder).iterdir()))
        questions, answers = {}, {}
        for job in set(jobs.values()):
            questions.update(rows(wheel, f"bfcl_eval/data/BFCL_v4_{job}.json"))
            answers.update(rows(wheel, f"bfcl_eval/data/possible_answer/BFCL_v4_{job}.json"))
    for id, job in jobs.items():
        # A task that no tool fits has no answer.
        print(json.dumps(task(job, questions[id], answers.get(id, {}).get("ground_truth", []))))


if __name__ == "__main__":
    main()
