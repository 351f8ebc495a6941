# shellcheck shell=bash
# Sourced by the benchmarks: starts numbered nodes on loopback in a temporary folder, and ends them on exit.
# BINARY names another binary than the release build.

binary=${BINARY:-$(dirname "${BASH_SOURCE[0]}")/../.build/release/tocsin}
base_port=17700
folder=$(mktemp -d)
declare -A pids=()
trap 'kill "${pids[@]}" 2>/dev/null; wait; rm -rf "$folder"' EXIT

TOCSIN_CLUSTER_SECRET=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
TOCSIN_ADMIN_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
export TOCSIN_CLUSTER_SECRET TOCSIN_ADMIN_TOKEN

url() { echo "http://127.0.0.1:$((base_port + $1))"; }

call() { # TOKEN PATH [BODY]
    curl -sSf "$(url 1)$2" -H "Authorization: Bearer $1" ${3:+-d "$3"}
}

cluster() { call "$TOCSIN_ADMIN_TOKEN" /api/v1/cluster; }

start_node() { # NUMBER
    "$binary" serve --data "$folder/$1" --node "n$1" --listen "127.0.0.1:$((base_port + $1))" \
        --peer-listen "127.0.0.1:$((base_port + 100 + $1))" --join "127.0.0.1:$((base_port + 101))" \
        --rate-limit 0 --log-level error >/dev/null &
    pids[$1]=$!
}

stop_node() { # NUMBER
    kill "${pids[$1]}"
    wait "${pids[$1]}"
    unset "pids[$1]"
}

wait_until_settled() {
    local deadline=$((SECONDS + 600))
    until [ "$(cluster 2>/dev/null | jq ".settled and (.nodes | length) == ${#pids[@]}")" = true ]; do
        [ "$SECONDS" -lt "$deadline" ] || { echo "The cluster did not settle." >&2; exit 1; }
        sleep 0.05
    done
}

start_cluster() { # SIZE
    local node
    for node in $(seq "$1"); do start_node "$node"; done
    wait_until_settled
}

# Makes the requests on standard input, one a line as TOKEN PATH BODY, over one connection.
call_each() {
    awk -v url="$(url 1)" '{
        gsub(/"/, "\\\"", $3)
        printf "%surl = %s%s\nheader = \"Authorization: Bearer %s\"\ndata = \"%s\"\n", (NR > 1 ? "next\n" : ""), url, $2, $1, $3
        print "fail\nsilent\nshow-error"
    }' | curl --fail-early --config -
}

# Makes users with topics named topic1, topic2 and so on, each holding one message, and lists their tokens in a file.
make_users() { # USERS TOPICS
    seq "$1" | sed "s|.*|$TOCSIN_ADMIN_TOKEN /api/v1/users {\"name\":\"user&\"}|" | call_each >/dev/null
    seq "$1" | sed "s|.*|$TOCSIN_ADMIN_TOKEN /api/v1/users/user&/tokens {}|" | call_each | jq -r .token >"$folder/tokens"
    sed "s|\$| /topic[1-$2] first|" "$folder/tokens" | call_each >/dev/null
}

# Publishes 200-byte messages to those topics at random, from 64 connections spread over the nodes.
publish_with_wrk() { # TOPICS SECONDS
    cat >"$folder/publish.lua" <<'LUA'
local requests = {}
function init(arguments)
  local body = '{"body":"' .. string.rep("x", 200) .. '"}'
  for token in io.lines(arguments[1]) do
    for topic = 1, tonumber(arguments[2]) do
      local path = "/api/v1/topics/topic" .. topic .. "/messages"
      requests[#requests + 1] = wrk.format("POST", path, { Authorization = "Bearer " .. token }, body)
    end
  end
end
function request() return requests[math.random(#requests)] end
LUA
    local node clients=()
    for node in "${!pids[@]}"; do
        wrk --threads 1 --connections $(((63 + node) / ${#pids[@]})) --duration "$2s" --latency \
            --script "$folder/publish.lua" "$(url "$node")" -- "$folder/tokens" "$1" >"$folder/wrk$node" &
        clients+=($!)
    done
    wait "${clients[@]}"
    awk '
        /Requests\/sec/ { rate += $2 }
        /^ +50%/ { median = median " " $2 }
        /^ +99%/ { tail = tail " " $2 }
        /Non-2xx/ { refused += $NF }
        END { printf "%d publishes/s, p50%s, p99%s, %d refused\n", rate, median, tail, refused }
    ' "$folder"/wrk*
}
