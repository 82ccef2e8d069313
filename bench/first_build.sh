#!/usr/bin/env bash
# Times a cargo command from an empty target folder, at release 0.1 and now: first_build.sh [ARGUMENTS]
# The default builds the README's first command.
set -euo pipefail
cd "$(dirname "$0")/.."
(($#)) || set -- build --release --example support
unset CARGO_TARGET_DIR
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for commit in c3e12e1 HEAD; do
  mkdir "$scratch/$commit"
  git archive "$commit" | tar -x -C "$scratch/$commit"
  TIMEFORMAT="$commit: %R s by the clock, %U s user, %S s system"
  (cd "$scratch/$commit" && cargo fetch --quiet && time cargo --quiet "$@" >/dev/null)
done
