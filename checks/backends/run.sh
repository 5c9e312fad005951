#!/usr/bin/env bash
# The tfjs-node backend against the default one. Needs micromamba and g++: tfjs-node's own install downloads
# libtensorflow from outside the registries, so its binding is compiled here against conda-forge's.
set -euo pipefail
cd "$(dirname "$0")/../.."
home=${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks/tfjs-node
package=$home/node_modules/@tensorflow/tfjs-node
binding=$package/lib/napi-v8/tfjs_binding.node

if [ ! -f "$binding" ]; then
  # Later ones need a newer libstdc++ than Debian 12 has.
  micromamba create -q -y -p "$home/conda" -c conda-forge "libtensorflow=2.15.0=cpu*"
  npm install --silent --ignore-scripts --prefix "$home" @tensorflow/tfjs-node@4.22.0
  mkdir -p "$(dirname "$binding")"
  g++ -std=c++17 -w -shared -fPIC -DNODE_GYP_MODULE_NAME=tfjs_binding -o "$binding" "$package"/binding/*.cc \
    -I "$(node -p 'path.join(process.execPath, "../../include/node")')" -I "$home/conda/include" \
    -L "$home/conda/lib" -Wl,-rpath,"$home/conda/lib" -ltensorflow -ltensorflow_framework
fi

export NODE_PATH=$home/node_modules TF_CPP_MIN_LOG_LEVEL=2
node_modules/.bin/tsx checks/backends/agree.ts "${1:-HuggingFaceTB/SmolLM2-135M-Instruct}"
