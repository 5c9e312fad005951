#!/usr/bin/env bash
# The tests on the newest Node of conda-forge. Needs micromamba. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/../.."
home=${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks/node
[ -x "$home/bin/node" ] && verb=update || verb=create
micromamba "$verb" -q -y -p "$home" -c conda-forge nodejs
PATH=$home/bin:$PATH
echo "Node $(node --version)"
npm test -- "$@"
