#!/usr/bin/env bash
# GSM8K's files as published, and the numeric verifier against the publisher's labels.
set -euo pipefail
cd "$(dirname "$0")/../.."
data=${COEVO_DATA:-../shared/data}/gsm8k
if [ -d "$data" ]; then npx tsx checks/tasks/gsm8k.ts "$data"; else echo "No $data: skipped GSM8K."; fi
