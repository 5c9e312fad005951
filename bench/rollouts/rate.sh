#!/usr/bin/env bash
# rate.ts with Inspect AI, which gets a venv of its own. Further arguments go to rate.ts.
set -euo pipefail
cd "$(dirname "$0")/../.."
venv=${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks/inspect-venv
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install -q --disable-pip-version-check inspect-ai==0.3.299 openai==3.77.0
node --import tsx bench/rollouts/rate.ts --python "$venv/bin/python" "$@"
