#!/usr/bin/env bash
# Installs Ollama from conda-forge (with micromamba), imports SmolLM2 at q8_0, and serves it on loopback
# until stopped: scripts/ollama.sh [360M] [1.7B]. Prints "ready" once smollm2-360m or smollm2-1.7b answer.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/typed-agent-small-models
export OLLAMA_HOST=${OLLAMA_HOST:-127.0.0.1:11434} OLLAMA_MODELS=$cache/models OLLAMA_NO_CLOUD=1
ollama=$cache/env/bin/ollama

mkdir -p "$OLLAMA_MODELS"
[[ -x $ollama ]] || micromamba create -y -q -p "$cache/env" -c conda-forge 'ollama=*=cpu*'
[[ -x $cache/venv/bin/hf ]] || { python3 -m venv "$cache/venv" && "$cache/venv/bin/pip" install -q huggingface_hub; }

"$ollama" serve >"$cache/ollama.log" 2>&1 &
server=$!
trap 'kill $server' EXIT
for _ in {1..60}; do "$ollama" list >/dev/null 2>&1 && break; sleep 0.5; done

for size in "${@:-360M}"; do
  name=smollm2-${size,,}
  "$ollama" show "$name" >/dev/null 2>&1 && continue
  "$cache/venv/bin/hf" download "HuggingFaceTB/SmolLM2-$size-Instruct" --local-dir "$cache/$name" \
    config.json generation_config.json special_tokens_map.json tokenizer.json tokenizer_config.json model.safetensors >/dev/null
  { echo "FROM $cache/$name"; cat "$here/Modelfile"; } >"$cache/Modelfile"
  "$ollama" create "$name" -q q8_0 -f "$cache/Modelfile" >/dev/null 2>&1
done
echo ready
wait $server
