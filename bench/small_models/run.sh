#!/usr/bin/env bash
# Scores a model: run.sh MODEL TASKS. See README.md.
set -euo pipefail
here=$(dirname "$0")
results=$(mktemp)
trap 'rm -f "$results"' EXIT
cargo run --quiet --release --manifest-path "$here/Cargo.toml" --features local -- "$1" <"$2" >"$results"
python3 "$here/score.py" "$2" "$results"
