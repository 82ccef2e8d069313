"""Prints the medians in a file of results, as ratios to the floor and then in full: `table.py RESULTS`."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

CLIENTS = ["typed-agent", "serdes", "rig", "pydantic"]
groups: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
for row in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
    groups[row["scenario"], row["client"]].append(row)


def costs(scenario: str, client: str) -> list[float]:
    """KiB of memory for `fanout`, and otherwise milliseconds of CPU."""
    rows = groups.get((scenario, client), [])
    if scenario == "fanout":
        return [(row["peak_rss_kib"] - row["base_rss_kib"]) / row["runs"] for row in rows]
    return [row["cpu_us_per_run"] / 1e3 for row in rows]


def unit(scenario: str) -> str:
    return "KiB" if scenario == "fanout" else "ms"


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|")


print_row(["Scenario", "Floor", *CLIENTS])
print_row(["---"] * (2 + len(CLIENTS)))
for scenario in dict.fromkeys(scenario for scenario, _ in groups):
    if floor := costs(scenario.removesuffix("+each"), "floor"):
        each = (costs(scenario, client) for client in CLIENTS)
        ratios = (f"{median(cost) / median(floor):,.2f}" if cost else "" for cost in each)
        print_row([scenario, f"{median(floor):,.3f} {unit(scenario)}", *ratios])

print()
print_row(["Scenario", "Client", "n", "Median", "Least to most", "Work", "Highest load"])
print_row(["---"] * 7)
for (scenario, client), rows in groups.items():
    cost, first = costs(scenario, client), rows[0]
    if scenario == "build":
        work = f"{first['crates']} crates"
    else:
        work = f"{first['requests']:g} requests, {first['request_bytes'] / 1024:,.1f} KiB"
    middle, spread = f"{median(cost):,.3f} {unit(scenario)}", f"{min(cost):,.3f} to {max(cost):,.3f}"
    print_row([scenario, client, len(rows), middle, spread, work, max(row["load"] for row in rows)])
