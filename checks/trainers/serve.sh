#!/usr/bin/env bash
# A reload command for llama.cpp, which takes weights only when it starts. reload.sh sets the variables.
set -euo pipefail
. checks/providers/gguf.sh

weights=$BASE_GGUF
if [ -n "$COEVO_CHECKPOINT" ]; then
  weights=$WORK/$COEVO_NAME.gguf
  "$PYTHON" -c '
import sys, peft, torch, transformers
base, adapter, out = sys.argv[1:]
peft.AutoPeftModelForCausalLM.from_pretrained(adapter, dtype=torch.float32).merge_and_unload().save_pretrained(out)
transformers.AutoTokenizer.from_pretrained(base).save_pretrained(out)
' "$BASE_MODEL" "$COEVO_CHECKPOINT" "$WORK/merged"
  "$cache/venv/bin/python" checks/providers/to_gguf.py "$WORK/merged" "$weights"
fi
if [ -f "$WORK/pid" ]; then
  kill "$(cat "$WORK/pid")"
  while curl -s -o /dev/null "http://127.0.0.1:$PORT/health"; do sleep 0.2; done
fi
# In a session of its own, the server outlives this command.
setsid "$SERVER" -m "$weights" --alias "$COEVO_NAME" --host 127.0.0.1 --port "$PORT" -c 512 -np 1 >"$WORK/log" 2>&1 </dev/null &
echo $! >"$WORK/pid"
wait_for "http://127.0.0.1:$PORT/health"
