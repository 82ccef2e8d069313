#!/usr/bin/env bash
# Prints the CPU seconds that the README's first command takes to build, at release 0.1 and now.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for commit in c3e12e1 HEAD; do
  mkdir "$scratch/$commit"
  git archive "$commit" | tar -x -C "$scratch/$commit"
  TIMEFORMAT="$commit: %U s user, %S s system"
  (cd "$scratch/$commit" && cargo fetch --quiet && time cargo build --quiet --release --example support --target-dir target)
done
