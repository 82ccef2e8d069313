#!/usr/bin/env bash
# Builds both servers, and prints the deltas a second through each: run.sh [REPEATS]. It needs two cores.
# PROFILE=dev only checks that it works.
set -euo pipefail
cd "$(dirname "$0")"
profile=${PROFILE:-release}
for package in mock serving; do cargo build --quiet --profile "$profile" -p $package; done
target=$(cargo metadata --no-deps --format-version 1 | python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])')
venv=$target/pydantic-serve
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check 'pydantic-ai-slim[ag-ui,openai]==2.86.0' 'uvicorn[standard]==0.59.0'
"$venv/bin/python" bench.py "$target/${profile/dev/debug}" "${1:-5}"
