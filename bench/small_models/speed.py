#!/usr/bin/env python3
"""Times Granite in-process beside Ollama on the same weights: `speed.py RUNNER`, with the built `small_models`.

It starts Ollama itself, once for each parallel setting. Only the in-process times include loading the model.
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from score import judge

HERE = Path(__file__).resolve().parent
HOST = "127.0.0.1:11536"
Task = dict[str, Any]


def extractions(count: int) -> list[Task]:
    pick = random.Random(7).choice
    names = ["Ines Duarte", "Tom Okafor", "Mei Lin", "Jonas Berg", "Priya Nair", "Omar Haddad", "Lena Fischer"]
    products = ["oak stools", "desk lamps", "wool blankets", "coffee grinders", "garden chairs", "wall clocks"]
    cities = ["Leeds", "Porto", "Graz", "Tampere", "Lyon", "Gdansk", "Cork"]
    forms = [
        "Hello, this is {customer}. Please send {quantity} {product} to our office in {city}.",
        "{customer} from {city} would like to order {quantity} {product}, as soon as you can.",
        "New order for {city}: {product}, {quantity} of them. It is for {customer}.",
    ]
    types = {"customer": "string", "product": "string", "quantity": "integer", "city": "string"}
    schema = {
        "type": "object",
        "properties": {key: {"type": kind} for key, kind in types.items()},
        "required": [*types],
    }
    shared = {"job": "extraction", "instructions": "Extract the order from the message.", "tools": [], "schema": schema}
    orders = [
        {"customer": pick(names), "product": pick(products), "quantity": pick(range(2, 90)), "city": pick(cities)}
        for _ in range(count)
    ]
    return [
        {**shared, "id": str(number), "prompt": pick(forms).format(**order), "expected": order}
        for number, order in enumerate(orders)
    ]


def timed(model: str, tasks: list[Task], at_once: int) -> tuple[float, int]:
    """The seconds that the tasks take, and how many come out right."""
    environment = {**os.environ, "AT_ONCE": str(at_once), "OLLAMA_HOST": HOST}
    lines = "\n".join(map(json.dumps, tasks))
    start = time.monotonic()
    printed = subprocess.check_output([sys.argv[1], model], input=lines, text=True, env=environment)
    seconds = time.monotonic() - start
    results = {result["id"]: result for result in map(json.loads, printed.splitlines())}
    return seconds, sum(judge(task, results[task["id"]]) == "right" for task in tasks)


@contextmanager
def ollama(parallel: int) -> Iterator[None]:
    environment = {**os.environ, "OLLAMA_HOST": HOST, "OLLAMA_NUM_PARALLEL": str(parallel)}
    script = HERE / "../../scripts/ollama.sh"
    with subprocess.Popen([script], env=environment, stdout=subprocess.PIPE, start_new_session=True) as server:
        assert server.stdout is not None and server.stdout.readline() == b"ready\n"
        try:
            timed("ollama:granite-350m", extractions(1), 1)
            yield
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def main() -> None:
    many = extractions(64)
    everyday = map(json.loads, (HERE / "everyday.jsonl").read_text().splitlines())
    with_tools = [task for task in everyday if task["tools"]][:30]
    local = "local:ibm-granite/granite-4.0-350m"
    timed(local, many[:1], 1)
    print("| Work | Where | Seconds | Right |\n|---|---|--:|--:|")

    def row(work: str, where: str, seconds: float, right: int) -> None:
        print(f"| {work} | {where} | {seconds:.1f} | {right} |", flush=True)

    row("64 extractions, 16 at once", "In-process", *timed(local, many, 16))
    row("30 runs with tools, one at a time", "In-process", *timed(local, with_tools, 1))
    for parallel in [1, 4, 16]:
        with ollama(parallel):
            row(
                "64 extractions, 16 at once", f"Ollama, {parallel} in parallel", *timed("ollama:granite-350m", many, 16)
            )
            if parallel == 1:
                row("30 runs with tools, one at a time", "Ollama", *timed("ollama:granite-350m", with_tools, 1))


if __name__ == "__main__":
    main()
