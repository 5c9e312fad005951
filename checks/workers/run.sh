#!/usr/bin/env bash
# Workers against a real Redis, which each check starts on a free loopback port.
set -euo pipefail
cd "$(dirname "$0")/../.."
if ! command -v redis-server >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo apt-get install -y -qq --no-install-recommends redis-server
fi
node_modules/.bin/vitest run --config checks/workers/vitest.config.ts "$@"
