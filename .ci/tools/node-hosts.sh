#!/usr/bin/env bash
# Copilot CLI, Qwen Code, opencode and pi, which the tests run offline against a mock model.
set -euo pipefail

folder=$PWD/.tools/node-hosts
# Three of them need Node 22.19, which is newer than Debian's.
[ -x "$folder/node/bin/node" ] ||
  micromamba create --yes --quiet --prefix "$folder/node" -c conda-forge 'nodejs>=22.19,<23'

PATH=$folder/node/bin:$PATH npm install --prefix "$folder" \
  --ignore-scripts --no-audit --no-fund --no-package-lock --save-exact \
  @github/copilot@1.0.102 \
  @qwen-code/qwen-code@0.24.4 \
  opencode-ai@1.19.5 \
  @earendil-works/pi-coding-agent@1.10.0
