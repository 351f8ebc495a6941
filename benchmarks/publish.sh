#!/usr/bin/env bash
# Measures publishing to 1,000 topics of 100 users. Usage: benchmarks/publish.sh [NODES] [SECONDS]
set -euo pipefail
# shellcheck source=benchmarks/nodes.sh
source "$(dirname "$0")/nodes.sh"

start_cluster "${1:-1}"
make_users 100 10
publish_with_wrk 10 "${2:-10}"
wait_until_settled
cluster | jq -r '"Messages stored:" + ([.nodes[] | " \(.messages)"] | add)'
