#!/usr/bin/env bash
# Scores a model: run.sh MODEL [tool|native|prompted|required]. TASKS names another file of tasks.
# MODEL is such as ollama:smollm2-360m (see scripts/ollama.sh) or local:HuggingFaceTB/SmolLM2-360M-Instruct.
set -euo pipefail
cd "$(dirname "$0")"
tasks=${TASKS:-tasks.jsonl}
results=$(mktemp)
trap 'rm -f "$results"' EXIT
cargo build --quiet --release --features local
time cargo run --quiet --release --features local -- "$@" <"$tasks" >"$results"
python3 score.py "$tasks" "$results"
