#!/usr/bin/env bash
# Runs device: gpu against the CPU on Chromium's software Vulkan driver, which shows results and nothing of speed.
# With a real GPU and model, run: COEVO_MODEL=NAME npx vitest run --config checks/gpu/vitest.config.ts
set -euo pipefail
cd "$(dirname "$0")/../.."
checks/chromium.sh
VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json node_modules/.bin/vitest run --config checks/gpu/vitest.config.ts
