#!/usr/bin/env bash
# Builds the clients, runs them on one core, times their clean builds, and prints the tables: run.sh [REPEATS] [REGEX]
set -euo pipefail
cd "$(dirname "$0")"
pattern=${2:-'^(?!.*/paced|pydantic/partial-320)'}
for package in mock floor typed_agent_client serdes_peer rig_peer; do cargo build --quiet --release -p $package; done
target=$(cargo metadata --no-deps --format-version 1 | python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])')
python3 -m venv "$target/pydantic"
"$target/pydantic/bin/pip" install --quiet --disable-pip-version-check 'pydantic-ai-slim[openai]==2.86.0'
RESULTS=$(mktemp)
export BIN=$target/release RESULTS
trap 'rm -f "$RESULTS"' EXIT
taskset -c 0 "$target/pydantic/bin/python" bench.py run "${1:-9}" "$pattern"
python3 bench.py build "$pattern"
python3 table.py "$RESULTS"
