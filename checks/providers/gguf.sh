# Sourced. Gives `conda_program PACKAGE`, `to_gguf` and `gguf MODEL`, which keep what they install and make under $cache.
cache=${COEVO_CHECKS:-${XDG_CACHE_HOME:-$HOME/.cache}/coevo-checks}
mkdir -p "$cache"

# Installs the CPU build of a conda-forge package, and prints the folder of its programs.
conda_program() {
  [ -d "$cache/$1/bin" ] || micromamba create -q -y -p "$cache/$1" -c conda-forge "$1=*=cpu*" >&2
  echo "$cache/$1/bin"
}

# Runs to_gguf.py, in a venv of its own.
to_gguf() {
  [ -x "$cache/venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$cache/venv"
  "$cache/venv/bin/pip" install -q --disable-pip-version-check gguf ml_dtypes safetensors huggingface_hub >&2
  "$cache/venv/bin/python" checks/providers/to_gguf.py "$@" >&2
}

# Prints the path of a Hugging Face model as a 16-bit GGUF file.
gguf() {
  local file="$cache/${1##*/}.gguf"
  if [ ! -f "$file" ]; then
    to_gguf "$1" "$file.partial"
    mv "$file.partial" "$file"
  fi
  echo "$file"
}

free_port() {
  node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })'
}

wait_for() {
  curl -fsS -o /dev/null --retry 60 --retry-delay 1 --retry-all-errors "$1" 2>/dev/null
}
