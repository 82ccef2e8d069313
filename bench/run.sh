#!/usr/bin/env bash
# Builds the clients, runs them on one core, and prints the table: run.sh [REPEATS] [REGEX]
set -euo pipefail
cd "$(dirname "$0")"
for package in mock floor typed_agent_client serdes_peer rig_peer; do cargo build --quiet --release -p $package; done
BIN=$(cargo metadata --no-deps --format-version 1 | python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])')/release
RESULTS=$(mktemp)
export BIN RESULTS
trap 'rm -f "$RESULTS"' EXIT
taskset -c 0 python3 bench.py run "${1:-5}" "${2:-^(?!pydantic|.*/paced|rig/partial-320)}"
python3 bench.py table
