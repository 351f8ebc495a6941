#!/usr/bin/env bash
# Runs each test on Tocsin and on its peers in turn, for several rounds, and prints one JSON line for each run.
# Usage: benchmarks/compare.sh [ROUNDS] [TEST...]
set -euo pipefail
# shellcheck source=benchmarks/nodes.sh
source "$(dirname "$0")/nodes.sh"
# shellcheck source=benchmarks/peers.sh
source "$(dirname "$0")/peers.sh"

readonly rounds=${1:-5} seconds=${SECONDS_EACH:-5}
tests=("${@:2}")
((${#tests[@]} > 0)) || tests=(publish fanout latency idle stall)

# Every run has a new server with no data. Tocsin is driven through ntfy's API, so both get the same requests.
measure() { # SERVER TEST [FLAG...]
    case $1 in
    ntfy-*) start_ntfy "${1#*-}" && TOCSIN_TOKEN=$ntfy_token bench "${@:2}" --api ntfy ;;
    nats) start_nats && bench "${@:2}" --api nats ;;
    tocsin-1) "$binary" bench "${@:2}" --api ntfy --json 2>>"$folder/progress" ;;
    tocsin-members) "$binary" bench "${@:2}" --api ntfy --json --members 2>>"$folder/progress" ;;
    # One user's topics share a partition, which three nodes would find easier than a real team's.
    tocsin-3) "$binary" bench "${@:2}" --api ntfy --json --nodes 3 --users 100 2>>"$folder/progress" ;;
    esac
}

# Publishes at the survivors while a node is killed: NATS's leader, or a replica of all of Tocsin's topics.
# A publish with no answer in 100 ms is given up and tried again, as NATS never answers one that its leader took along.
measure_stall() { # SERVER
    local victim pid api=native
    if [[ $1 == nats ]]; then start_nats && victim=$(nats_leader) api=nats; else start_cluster 3 && victim=3; fi
    pid=${pids[$victim]}
    unset "pids[$victim]"
    disown "$pid"
    : >"$folder/progress"
    (wait_until grep -q Publishing "$folder/progress"; kill -9 "$pid") &
    bench publish --api "$api" --topics 10 --connections 8 --rate 500 --seconds 12 --timeout 100 |
        jq -c '.faults |= map(select(contains("no reply within") | not))'
    wait $!
}

run() { # TEST SERVER
    echo "Round $round of $rounds: $1, $2" >&2
    case $1 in
    publish) measure "$2" publish --seconds "$seconds" ;;
    fanout) measure "$2" fanout --seconds "$seconds" ;;
    latency) measure "$2" fanout --rate 10 --seconds $((2 * seconds)) ;;
    idle) measure "$2" idle ;;
    stall) measure_stall "$2" ;;
    esac >"$folder/run" || true # A run's faults are in its line, and the report lists them.
    stop_all
    rm -rf "$folder"/[1-3]
    [[ -s $folder/run ]] || { tail -n 3 "$folder/progress" >&2; exit 1; }
    jq -c --arg test "$1" --arg server "$2" '{test: $test, servers: $server} + .' "$folder/run"
}

for round in $(seq "$rounds"); do
    for test in "${tests[@]}"; do
        case $test in
        publish) servers=(ntfy-durable tocsin-1 ntfy-tuned tocsin-3 nats) ;;
        fanout | latency | idle) servers=(ntfy-tuned tocsin-1 tocsin-members) ;;
        stall) servers=(nats tocsin-3) ;;
        *) echo "The tests are publish, fanout, latency, idle and stall." >&2; exit 2 ;;
        esac
        for server in "${servers[@]}"; do run "$test" "$server"; done
    done
done
