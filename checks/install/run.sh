#!/usr/bin/env bash
# Installs the working tree into empty folders, as a tarball with this machine's npm and by git URL with npm 10, and uses it.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
work=$(mktemp -d)
trap 'kill ${proxy:-} 2>/dev/null; rm -rf "$work"' EXIT
unset ONNXRUNTIME_NODE_INSTALL ONNXRUNTIME_NODE_INSTALL_CUDA npm_config_onnxruntime_node_install
step() { echo "== ${SECONDS}s: $*"; }

# onnxruntime-node's install script downloads through this proxy, and npm does not.
mkfifo "$work/asked"
node --import tsx checks/install/outside.ts >"$work/asked" &
proxy=$!
exec {asked}<"$work/asked"
read -r -u "$asked" port
export GLOBAL_AGENT_HTTPS_PROXY=http://127.0.0.1:$port

node --import tsx checks/install/tiny.ts "$work/tiny"
mkdir "$work"/{source,tarball,git}
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$work/source"

use() {
  npx coevo init
  printf 'rollout: { maxTokens: 4 }\ncollect: { tasks: 8, samples: 2 }\n' >>coevo.yaml
  sed -i "s|HuggingFaceTB/[^ ]*|$work/tiny|; s|^cycles:.*|cycles: 1|" coevo.yaml
  npx coevo run 2>run.log || { cat run.log && false; }
  diff -r node_modules/coevo/templates "$work/source/templates"
}

step "a fresh checkout installs without a warning"
cd "$work/source"
git init -q
git add -A
git -c user.name=check -c user.email=check@localhost commit -qm "The working tree"
npm ci --engine-strict 2>&1 | tee "$work/ci.log"
if grep -qi "npm warn" "$work/ci.log"; then exit 1; fi
npm pack --silent --pack-destination "$work"

step "the tarball, with npm $(npm --version)"
cd "$work/tarball"
npm install "$work"/coevo-*.tgz
use

step "its types, and its library"
cp "$root/checks/install/consumer.mts" .
"$root/node_modules/.bin/tsc" --strict --module nodenext --target es2023 --types node \
  --typeRoots "$root/node_modules/@types" consumer.mts
node consumer.mjs

step "the git URL, with npm 10"
npm10=${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks/npm-10
[ -x "$npm10/bin/npm" ] || npm install --silent --global --prefix "$npm10" npm@10.9.11
PATH=$npm10/bin:$PATH
cd "$work/git"
npm install "git+file://$work/source"
use

if read -r -t 0.1 -u "$asked" host; then echo "An install script asked for $host." && exit 1; fi
step "done"
