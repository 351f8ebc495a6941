# shellcheck shell=bash
# Sourced by the benchmarks: starts numbered nodes on loopback in a temporary folder, and ends them on exit.
# BINARY names another binary than the release build, and BASE_PORT another range of 200 ports.

binary=${BINARY:-$(dirname "${BASH_SOURCE[0]}")/../.build/release/tocsin}
base_port=${BASE_PORT:-17700}
# How many seconds wait_until waits.
patience=600
folder=$(mktemp -d)
declare -A pids=()
trap 'stop_all; rm -rf "$folder"' EXIT
unset TOCSIN_TOKEN

TOCSIN_CLUSTER_SECRET=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
TOCSIN_ADMIN_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
export TOCSIN_CLUSTER_SECRET TOCSIN_ADMIN_TOKEN

url() { echo "http://127.0.0.1:$((base_port + $1))"; }

call() { # TOKEN PATH [BODY]
    curl -sSf "$(url 1)$2" -H "Authorization: Bearer $1" ${3:+-d "$3"}
}

cluster() { call "$TOCSIN_ADMIN_TOKEN" /api/v1/cluster; }

start_node() { # NUMBER [FLAG...]
    "$binary" serve --data "$folder/$1" --node "n$1" --listen "127.0.0.1:$((base_port + $1))" \
        --peer-listen "127.0.0.1:$((base_port + 100 + $1))" --join "127.0.0.1:$((base_port + 101))" \
        --rate-limit 0 --log-level warning "${@:2}" >>"$folder/log" 2>&1 &
    pids[$1]=$!
}

stop_node() { # NUMBER
    kill "${pids[$1]}"
    wait "${pids[$1]}"
    unset "pids[$1]"
}

stop_all() {
    local pid
    for pid in "${pids[@]}"; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
    pids=()
}

wait_until() { # COMMAND...
    local deadline=$((SECONDS + patience))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { echo "Gave up waiting for: $*" >&2; exit 1; }
        sleep 0.05
    done
}

is_settled() { [[ $(cluster | jq ".settled and (.nodes | length) == ${#pids[@]}") == true ]]; }

start_cluster() { # SIZE
    local node
    for node in $(seq "$1"); do start_node "$node"; done
    wait_until is_settled
}

commas() { (IFS=,; echo "$*"); }

# Runs a load test against everything that has been started, and prints its JSON.
bench() { # TEST [FLAG...]
    local node urls=()
    for node in "${!pids[@]}"; do urls+=("$(url "$node")"); done
    "$binary" bench "$@" --url "$(commas "${urls[@]}")" --pid "$(commas "${pids[@]}")" --keep --json 2>>"$folder/progress"
}

cpu_nanoseconds() { cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'; } # PID

memory_kib() { awk "/^$2:/ { print \$2 }" "/proc/${pids[$1]}/status"; } # NODE FIELD
