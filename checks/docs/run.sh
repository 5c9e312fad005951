#!/usr/bin/env bash
# Runs the docs' Python. `npm test` runs their other blocks.
set -euo pipefail
cd "$(dirname "$0")/../.."
venv=${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks/docs
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install -q duckdb==2.0.1 openai==3.77.0
node --import tsx checks/docs/python.ts "$venv/bin/python"
