#!/usr/bin/env bash
# Task sources against real counterparts: Harbor tasks in bubblewrap, OpenEnv servers, reasoning-gym and ALFWorld.
# With TAU2_CHECKOUT, a checkout of sierra-research/tau2-bench, and TAU2_PYTHON, which has it installed, tau2 too.
set -euo pipefail
cd "$(dirname "$0")/../.."
. checks/providers/gguf.sh
export COEVO_DATA=${COEVO_DATA:-../shared/data}
games=$COEVO_DATA/alfworld-games
check() { node --import tsx "checks/environments/$1.ts" "${@:2}"; }
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT

[ -x "$cache/uv/bin/uv" ] || { python3 -m venv "$cache/uv" && "$cache/uv/bin/pip" install -q uv==0.13.8; }
install() {
  [ -d "$cache/$1" ] || "$cache/uv/bin/uv" venv -q --python python3 "$cache/$1"
  "$cache/uv/bin/uv" pip install -q --system-certs --python "$cache/$1/bin/python" "${@:2}"
}

# Its planner takes a minute to compile, so the other checks run meanwhile.
if [ -d "$games" ]; then
  install alfworld alfworld==0.4.2 textworld==1.7.0 &
  compiling=$!
fi
install environments openenv==0.10.0 reasoning-gym==0.1.25
python=$cache/environments/bin/python
lift=$(free_port) tools=$(free_port)
"$python" templates/openenv/server.py "$lift" &
"$python" checks/environments/openenv_tools.py "$tools" &

command -v bwrap >/dev/null || { apt-get update -qq && apt-get install -qq -y bubblewrap; }
check harbor
check reasoning-gym "$python"
for port in "$lift" "$tools"; do wait_for "http://127.0.0.1:$port/health"; done
check openenv "http://127.0.0.1:$lift" "http://127.0.0.1:$tools"

if [ -d "$games" ]; then
  wait "$compiling"
  check alfworld "$cache/alfworld/bin/python" "$games"
else
  echo "No $games: skipped ALFWorld."
fi

if [ -n "${TAU2_CHECKOUT:-}" ]; then
  # Otherwise importing tau2 downloads a price list.
  export LITELLM_LOCAL_MODEL_COST_MAP=True
  check tau2 "${TAU2_PYTHON:-$TAU2_CHECKOUT/.venv/bin/python}" "$TAU2_CHECKOUT"
else
  echo "No TAU2_CHECKOUT: skipped tau2-bench, which no package registry has."
fi
