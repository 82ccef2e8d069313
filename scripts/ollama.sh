#!/usr/bin/env bash
# Installs Ollama from conda-forge (with micromamba), imports small models at q8_0, and serves them on loopback
# until stopped: scripts/ollama.sh [granite] [360M] [1.7B]. Prints "ready" once they answer, as granite-350m,
# smollm2-360m and smollm2-1.7b.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/typed-agent-small-models
export OLLAMA_HOST=${OLLAMA_HOST:-127.0.0.1:11434} OLLAMA_MODELS=$cache/models OLLAMA_NO_CLOUD=1
ollama=$cache/env/bin/ollama

mkdir -p "$OLLAMA_MODELS"
[[ -x $ollama ]] || micromamba create -y -q -p "$cache/env" -c conda-forge 'ollama=*=cpu*'

"$ollama" serve >"$cache/ollama.log" 2>&1 &
server=$!
trap 'kill $server' EXIT
for _ in {1..60}; do "$ollama" list >/dev/null 2>&1 && break; sleep 0.5; done

# download MODEL FOLDER FILES, with commas between the files.
download() {
  curl --fail --fail-early --silent --show-error --location --retry 3 --create-dirs --output-dir "$2" --remote-name \
    "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/{$3}"
}

import_granite() {
  "$ollama" show granite-350m >/dev/null 2>&1 && return
  python3 -m venv "$cache/venv"
  "$cache/venv/bin/pip" install -q gguf safetensors ml_dtypes
  download ibm-granite/granite-4.0-350m "$cache/granite-350m" config.json,tokenizer.json,chat_template.jinja,model.safetensors
  "$cache/venv/bin/python" "$here/granite_to_gguf.py" "$cache/granite-350m" "$cache/granite-350m.gguf"
  { echo "FROM $cache/granite-350m.gguf"; cat "$here/Modelfile.granite"; } >"$cache/Modelfile"
  "$ollama" create granite-350m -f "$cache/Modelfile" >/dev/null 2>&1
}

for size in "${@:-granite}"; do
  [[ $size != granite ]] || { import_granite; continue; }
  name=smollm2-${size,,}
  "$ollama" show "$name" >/dev/null 2>&1 && continue
  download "HuggingFaceTB/SmolLM2-$size-Instruct" "$cache/$name" \
    config.json,generation_config.json,special_tokens_map.json,tokenizer.json,tokenizer_config.json,model.safetensors
  { echo "FROM $cache/$name"; cat "$here/Modelfile.smollm2"; } >"$cache/Modelfile"
  "$ollama" create "$name" -q q8_0 -f "$cache/Modelfile" >/dev/null 2>&1
done
echo ready
wait $server
