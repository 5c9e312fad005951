#!/bin/sh
# Kills a campaign 100 times with a scripted policy, and 7 times with the embedded model. Arguments: [KILLS] [SEED]
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp package.json "$work"
ln -s "$PWD/node_modules" "$work/node_modules"
# Built once, since a hundred starts through tsx would take most of the time.
cat >"$work/tsconfig.json" <<JSON
{
  "extends": "$PWD/tsconfig.json",
  "compilerOptions": { "noCheck": true, "declaration": false, "rootDir": "$PWD", "outDir": "dist" },
  "include": ["$PWD/checks/unattended", "$PWD/harness/sandbox"]
}
JSON
node_modules/.bin/tsc -p "$work"
node "$work/dist/checks/unattended/kills.js" "$work/campaigns" "$@"
