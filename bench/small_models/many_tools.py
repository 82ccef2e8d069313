#!/usr/bin/env python3
"""Puts 200 tools behind a search: `many_tools.py TASKS` prints the tasks, and `many_tools.py TASKS RESULTS` scores them.

The second form takes the tasks that the first printed, and needs PyPI's `tokenizers` 1.
"""

import json
import sys
from pathlib import Path
from typing import Any

TOOLS = 200
TASKS = 60


def read(path: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def print_tasks(source: list[dict[str, Any]]) -> None:
    tools: dict[str, Any] = {}
    tasks: list[dict[str, Any]] = []
    for task in source:
        own = {tool["name"]: tool for tool in task["tools"]}
        if len(task["calls"]) == 1 and len(tasks) < TASKS and not own.keys() & tools.keys():
            tasks.append(task)
            tools.update(own)
    for tool in (tool for task in source for tool in task["tools"]):
        if len(tools) < TOOLS:
            tools.setdefault(tool["name"], tool)
    for task in tasks:
        print(json.dumps({**task, "tools": [tools[name] for name in sorted(tools)], "deferred": True}))


def print_score(tasks: list[dict[str, Any]], results: list[dict[str, Any]]) -> None:
    from tokenizers import Tokenizer

    wanted = {task["id"]: task["calls"][0]["name"] for task in tasks}
    picks = [({call["name"] for call in result["calls"]}, wanted[result["id"]]) for result in results]
    right = sum(picked == {name} for picked, name in picks)
    none = sum(not picked for picked, _ in picks)
    print(f"Of {len(picks)}: the right tool alone {right}, another {len(picks) - right - none}, none {none}")

    tokenizer = Tokenizer.from_pretrained("ibm-granite/granite-4.0-350m").compile()
    tools = tasks[0]["tools"]
    offered = sum(len(tokenizer.encode(json.dumps(tool))) for tool in tools)
    sent = sum(result["input_tokens"] for result in results) / sum(result["requests"] for result in results)
    print(f"The {len(tools)} tools take {offered} tokens, and a whole request with search {sent:.0f} on average")


if __name__ == "__main__":
    files = [read(path) for path in sys.argv[1:]]
    if len(files) == 1:
        print_tasks(files[0])
    else:
        print_score(files[0], files[1])
