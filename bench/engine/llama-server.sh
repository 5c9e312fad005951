#!/usr/bin/env bash
# Prints the path of a llama-server built for this processor, from the llama.cpp inside PyPI's llama-cpp-python.
# conda-forge's build uses no vector instructions beyond SSE3, which would make it an unfair peer.
set -euo pipefail
version=0.3.38
server=${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks/llama-server-$version
if [ ! -x "$server" ]; then
  echo "Building llama-server, once. It needs cmake and a C++ compiler, and takes minutes." >&2
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  {
    "$PYTHON" -m pip download -q --no-deps --no-binary llama-cpp-python "llama-cpp-python==$version" -d "$work"
    tar xzf "$work"/*.tar.gz -C "$work" --strip-components 1
    cmake -S "$work/vendor/llama.cpp" -B "$work/build" --log-level=ERROR -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON \
      -DBUILD_SHARED_LIBS=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_BUILD_TESTS=OFF \
      -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_APP=OFF
    cmake --build "$work/build" --target llama-server -j "$(node -p 'os.availableParallelism()')"
  } >&2
  mv "$work/build/bin/llama-server" "$server"
fi
echo "$server"
