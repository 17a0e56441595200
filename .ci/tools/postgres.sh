#!/usr/bin/env bash
# PgBouncer, which the tests put in front of their own server.
set -euo pipefail

if ! PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes pgbouncer
fi
