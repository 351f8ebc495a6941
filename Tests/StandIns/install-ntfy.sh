#!/usr/bin/env bash
# Installs ntfy from conda-forge for the tests that compare Tocsin with it. They are skipped where it is missing.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly environment=$PWD/.build/ntfy

[[ -x $environment/bin/ntfy ]] && exit 0
if ! command -v micromamba >/dev/null; then
    command -v ntfy >/dev/null || echo "Neither ntfy nor micromamba is on the PATH, so the tests that need ntfy are skipped"
    exit 0
fi
echo "Making .build/ntfy"
micromamba create --yes --quiet --prefix "$environment" --override-channels --channel conda-forge ntfy=2.21.0 ||
    echo "ntfy could not be installed. The tests that need it are skipped unless it is on the PATH" >&2
