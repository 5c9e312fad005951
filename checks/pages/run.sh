#!/usr/bin/env bash
# Drives the report and the viewer in Chromium. Usage: checks/pages/run.sh [FOLDER FOR SCREENSHOTS]
set -euo pipefail
shots=${1:+$(realpath -m "$1")}
cd "$(dirname "$0")/../.."
if ! command -v chromium >/dev/null; then
  root=()
  [ "$(id -u)" = 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
CHROMIUM=$(command -v chromium) node_modules/.bin/tsx checks/pages/browser.ts "$shots"
