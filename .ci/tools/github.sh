#!/usr/bin/env bash
# The oldest and the newest gh that users have, ssh, a git that knows reftable, and GitHub's schema.
set -euo pipefail
tools=$PWD/.tools/github
mkdir -p "$tools"

if ! command -v ssh >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes openssh-client
fi
if [ ! -x "$tools/debian/usr/bin/gh" ]; then
  apt-get update -qq
  (cd "$tools" && apt-get download -qq gh && dpkg-deb --extract gh_*.deb debian && rm gh_*.deb)
fi
[ -x "$tools/newest/bin/gh" ] ||
  micromamba create --yes --quiet --prefix "$tools/newest" -c conda-forge gh 'git>=2.45'
[ -d "$tools/node_modules/@octokit/graphql-schema" ] ||
  npm install --prefix "$tools" --ignore-scripts --no-audit --no-fund --no-package-lock \
    @octokit/graphql-schema@15
