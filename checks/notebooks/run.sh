#!/usr/bin/env bash
# Reruns the notebooks, whose assertions check coevo's figures against SciPy and PyTorch. PYTHON has .ci/requirements.txt.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
npx tsx checks/notebooks/compare.ts "$scratch"
COEVO_COMPARISON=$scratch/comparison "$(dirname "$PYTHON")/jupyter-execute" notebooks/*.ipynb
