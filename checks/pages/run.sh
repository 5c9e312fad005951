#!/usr/bin/env bash
# Drives the report and the viewer in Chromium. Usage: checks/pages/run.sh [FOLDER FOR SCREENSHOTS]
set -euo pipefail
shots=${1:+$(realpath -m "$1")}
cd "$(dirname "$0")/../.."
checks/chromium.sh
CHROMIUM=$(command -v chromium) node_modules/.bin/tsx checks/pages/browser.ts "$shots"
