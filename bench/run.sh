#!/usr/bin/env bash
# `npm run bench`: builds coevo, installs the peers, and passes its arguments to engine/main.ts (try --help).
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${PYTHON:-}" ]; then
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks/ci-venv
  [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
  export PYTHON=$venv/bin/python
fi
"$PYTHON" -m pip install -q --disable-pip-version-check -c .ci/requirements.txt torch transformers peft trl accelerate datasets >&2
npm run -s build >&2
exec node --import tsx bench/engine/main.ts "$@"
