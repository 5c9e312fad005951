#!/usr/bin/env bash
# A harness-only campaign against a real llama.cpp server. Needs micromamba and Python 3; run it from the root.
set -euo pipefail
shopt -s inherit_errexit
. checks/providers/gguf.sh

bin=$(conda_program llama.cpp)
model=$(gguf HuggingFaceTB/SmolLM2-135M-Instruct)
port=$(free_port)
export LLAMA_API_KEY="check-$RANDOM$RANDOM$RANDOM"
"$bin/llama-server" -m "$model" --alias smol --host 127.0.0.1 --port "$port" -c 1024 -np 1 >"$cache/llama-server.log" 2>&1 &
trap 'kill $!' EXIT
wait_for "http://127.0.0.1:$port/health"
node_modules/.bin/tsx checks/providers/llama-cpp.ts "http://127.0.0.1:$port"
