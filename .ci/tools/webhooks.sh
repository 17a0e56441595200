#!/usr/bin/env bash
# GitHub's example webhooks, on which the tests measure --brief.
set -euo pipefail

npm install --prefix .tools/webhooks --ignore-scripts --no-audit --no-fund --no-package-lock \
  --save-exact @octokit/webhooks-examples@7.6.1
