#!/usr/bin/env bash
# Measures a client's first sync against three nodes: the command's, and the library's with URLSession and a presenter.
#   benchmarks/client.sh [MESSAGES]
set -euo pipefail
# shellcheck source=benchmarks/nodes.sh
source "$(dirname "$0")/nodes.sh"
count=${1:-100000}

[[ -n ${BINARY:-} ]] || swift build -c release --package-path "$(dirname "$0")/.." --product tocsin-test-phone >&2
start_cluster 3
call "$TOCSIN_ADMIN_TOKEN" /api/v1/users '{"name": "reader"}' >/dev/null
TOCSIN_TOKEN=$(call "$TOCSIN_ADMIN_TOKEN" /api/v1/users/reader/tokens '{}' | jq -r .token)
export TOCSIN_TOKEN TOCSIN_URL TOCSIN_HOME=$folder/client
TOCSIN_URL=$(url 1)
bench publish --topics 20 --messages "$count" >/dev/null
wait_until is_settled

measure() { # LABEL COMMAND...
    command time --format "$1: %e s, %M KiB at the peak" "${@:2}" >/dev/null
}

check_count() { # STORE
    local stored
    stored=$(sqlite3 "$1" 'SELECT count(*) FROM messages')
    ((stored == count)) || { echo "The store has $stored messages, and not $count." >&2; exit 1; }
}

for _ in 1 2 3; do
    rm -rf "$TOCSIN_HOME"
    measure Library "$binary-test-phone" sync "$TOCSIN_HOME"
    check_count "$TOCSIN_HOME/client.db"
    measure Command "$binary" sync
    check_count "$TOCSIN_HOME"/token-*.db
done
echo "The store takes $(du -k "$TOCSIN_HOME/client.db" | cut -f 1) KiB"
measure "Topics, offline" "$binary" topics --offline
measure "A search that finds nothing, offline" "$binary" messages --offline --search "no such text"
