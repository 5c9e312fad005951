#!/usr/bin/env bash
# Runs coevo.yaml with SmolLM3-3B at 4 bits as the meta-agent. Further arguments go to coevo run.
# Ollama serves it, since conda-forge's llama.cpp is built without AVX. Needs micromamba, Python 3 and 20 GB of disk.
set -euo pipefail
shopt -s inherit_errexit
. checks/providers/gguf.sh

ollama="$(conda_program ollama)/ollama"
small="$cache/SmolLM3-3B-q4.gguf"
if [ ! -f "$small" ]; then
  "$(conda_program llama.cpp)/llama-quantize" "$(gguf HuggingFaceTB/SmolLM3-3B)" "$small.partial" Q4_0 >/dev/null
  mv "$small.partial" "$small"
fi

OLLAMA_HOST="127.0.0.1:$(free_port)"
export OLLAMA_HOST OLLAMA_MODELS="$cache/ollama-models" OLLAMA_CONTEXT_LENGTH=8192 OLLAMA_NO_CLOUD=1
HOME="$cache" "$ollama" serve >"$cache/ollama.log" 2>&1 &
trap 'kill $!' EXIT
wait_for "http://$OLLAMA_HOST"

# The empty think block is how this model is told to answer at once.
cat >"$cache/Modelfile" <<MODEL
FROM $small
PARAMETER num_thread $(nproc)
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
<think>

</think>
"""
MODEL
HOME="$cache" "$ollama" create smollm3 -f "$cache/Modelfile" 2>"$cache/ollama-create.log"
node_modules/.bin/tsx pipeline/cli/main.ts run bench/aegis/coevo.yaml --set "evolve.agent.baseUrl=http://$OLLAMA_HOST/v1" "$@"
