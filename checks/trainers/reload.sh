#!/usr/bin/env bash
# The whole outside loop on real parts: llama.cpp samples, TRL trains, and a reload command restarts the
# server on the merged weights. Needs micromamba, and $PYTHON with TRL; run it from the root.
set -euo pipefail
shopt -s inherit_errexit
. checks/providers/gguf.sh

export BASE_MODEL=HuggingFaceTB/SmolLM2-135M-Instruct
SERVER=$(conda_program llama.cpp)/llama-server
BASE_GGUF=$(gguf $BASE_MODEL)
PORT=$(free_port)
WORK=$(mktemp -d)
export SERVER BASE_GGUF PORT WORK
trap 'kill "$(cat "$WORK/pid")"; rm -r "$WORK"' EXIT
COEVO_NAME=$BASE_MODEL COEVO_CHECKPOINT="" checks/trainers/serve.sh
node_modules/.bin/tsx checks/trainers/reload.ts
