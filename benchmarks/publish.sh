#!/usr/bin/env bash
# Measures publishing with wrk: 64 connections, 200-byte messages, bearer tokens, 1,000 topics of 100 users.
# Usage: benchmarks/publish.sh [NODES] [SECONDS]. Needs wrk, curl and jq. TOCSIN_BINARY names another binary.
set -euo pipefail

nodes=${1:-1}
seconds=${2:-10}
binary=${TOCSIN_BINARY:-$(dirname "$0")/../.build/release/tocsin}
unset TOCSIN_BINARY
port=17700
folder=$(mktemp -d)
pids=()
trap 'kill "${pids[@]}" 2>/dev/null; wait; rm -rf "$folder"' EXIT

TOCSIN_CLUSTER_SECRET=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
TOCSIN_ADMIN_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
export TOCSIN_CLUSTER_SECRET TOCSIN_ADMIN_TOKEN

call() { # TOKEN PATH [BODY]
    curl -sSf "http://127.0.0.1:$((port + 1))/api/v1/$2" -H "Authorization: Bearer $1" ${3:+-d "$3"}
}

for node in $(seq "$nodes"); do
    "$binary" serve --data "$folder/$node" --node "n$node" --listen "127.0.0.1:$((port + node))" \
        --peer-listen "127.0.0.1:$((port + 100 + node))" --join "127.0.0.1:$((port + 101))" \
        --rate-limit 0 --log-level warning >/dev/null &
    pids+=($!)
done
for attempt in $(seq 100); do
    call "$TOCSIN_ADMIN_TOKEN" cluster 2>/dev/null | jq -e ".settled and (.nodes | length) == $nodes" | grep -q true && break
    [ "$attempt" -lt 100 ] || { echo "The cluster did not start." >&2; exit 1; }
    sleep 0.1
done

for user in $(seq 100); do
    call "$TOCSIN_ADMIN_TOKEN" users "{\"name\": \"user$user\"}" >/dev/null
    token=$(call "$TOCSIN_ADMIN_TOKEN" "users/user$user/tokens" '{}' | jq -r .token)
    curl -sSf "http://127.0.0.1:$((port + 1))/topic[1-10]" -H "Authorization: Bearer $token" -d first >/dev/null
    echo "$token"
done >"$folder/tokens"

cat >"$folder/publish.lua" <<'LUA'
local requests = {}
function init(arguments)
  local body = '{"body":"' .. string.rep("x", 200) .. '"}'
  for token in io.lines(arguments[1]) do
    for topic = 1, 10 do
      local path = "/api/v1/topics/topic" .. topic .. "/messages"
      requests[#requests + 1] = wrk.format("POST", path, { Authorization = "Bearer " .. token }, body)
    end
  end
end
function request() return requests[math.random(#requests)] end
LUA

clients=()
for node in $(seq "$nodes"); do
    wrk --threads 1 --connections $(((64 + node - 1) / nodes)) --duration "${seconds}s" --latency \
        --script "$folder/publish.lua" "http://127.0.0.1:$((port + node))" -- "$folder/tokens" >"$folder/wrk$node" &
    clients+=($!)
done
wait "${clients[@]}"
awk -v nodes="$nodes" '
    /Requests\/sec/ { rate += $2 }
    /^ +50%/ { median = median " " $2 }
    /^ +99%/ { tail = tail " " $2 }
    /Non-2xx/ { refused += $NF }
    END { printf "%d node(s): %d publishes/s, p50%s, p99%s, %d refused\n", nodes, rate, median, tail, refused }
' "$folder"/wrk*
call "$TOCSIN_ADMIN_TOKEN" cluster | jq -r '"Messages stored:" + ([.nodes[] | " \(.messages)"] | add)'
