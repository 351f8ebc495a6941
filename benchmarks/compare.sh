#!/usr/bin/env bash
# Runs tests on Tocsin and on its peers in turn, for several rounds, and prints one JSON line for each run.
# Usage: [ROUNDS=3] [SECONDS_EACH=3] [BINARY=FILE] [MILLION=FOLDER] benchmarks/compare.sh [TEST | RUN]...
# shellcheck disable=SC2317 # Runs are called by their names.
set -euo pipefail
# shellcheck source=benchmarks/nodes.sh
source "$(dirname "$0")/nodes.sh"
# shellcheck source=benchmarks/peers.sh
source "$(dirname "$0")/peers.sh"

readonly rounds=${ROUNDS:-3} seconds=${SECONDS_EACH:-3} million=${MILLION:-$folder/million}
readonly tests=(publish alerts fanout latency idle push metrics)

# Runs that are compared with each other stand close together.
declare -rA runs_of=(
    [publish]="publish-ntfy publish-three-nodes publish-nats publish-redis publish-plain"
    [alerts]="publish-plain alerts-new alerts-million alerts-devices"
    [fanout]="fanout-ntfy fanout-nchan fanout-people fanout-native fanout-relayed"
    [latency]="latency-nchan latency-people"
    [idle]="idle-ntfy idle-nchan idle-people"
    [push]="push-apns push-webhooks"
    [metrics]="metrics-points"
)

# Load must never reach a server that somebody else started.
require_free_ports() { # PORT...
    local port
    for port in "$@"; do
        [[ -z $(ss -Hltn "sport = :$port") ]] || { echo "Port $port is in use." >&2; exit 1; }
    done
}

# The load test starts its own nodes. Where it speaks ntfy's API, Tocsin gets the same requests as ntfy.
at_tocsin() { "$binary" bench "$@" --json 2>>"$folder/progress"; }
at_ntfy() { start_ntfy "$1" && TOCSIN_TOKEN=$ntfy_token bench "${@:2}" --api ntfy; }
at_nchan() { start_nchan && bench "$@" --api nchan --pid "$nchan_worker"; }

publish-plain() { at_tocsin publish --api ntfy --seconds "$seconds"; }
# One user's topics share a partition, which three nodes would find easier than a real team's.
publish-three-nodes() { at_tocsin publish --api ntfy --nodes 3 --users 100 --seconds "$seconds"; }
publish-ntfy() { at_ntfy durable publish --seconds "$seconds"; }
publish-nats() { start_nats && bench publish --api nats --seconds "$seconds"; }
publish-redis() { start_redis && measure_redis $((seconds * 40000)); }

alerts-new() { at_tocsin alerts --seconds "$seconds"; }
alerts-devices() { at_tocsin alerts --devices 1 --seconds "$seconds"; }
alerts-million() { start_with_million && bench alerts --name million --seconds "$seconds"; }

fanout-people() { at_tocsin fanout --api ntfy --seconds "$seconds"; }
fanout-native() { at_tocsin fanout --seconds "$seconds"; }
fanout-relayed() { at_tocsin fanout --relayed --seconds "$seconds"; }
fanout-nchan() { at_nchan fanout --seconds "$seconds"; }
fanout-ntfy() { at_ntfy tuned fanout --seconds "$seconds"; }

latency-people() { at_tocsin fanout --api ntfy --rate 10 --seconds $((2 * seconds)); }
latency-nchan() { at_nchan fanout --rate 10 --seconds $((2 * seconds)); }

idle-people() { at_tocsin idle --api ntfy --seconds 1; }
idle-nchan() { at_nchan idle --seconds 1; }
idle-ntfy() { at_ntfy tuned idle --seconds 1; }

push-webhooks() { at_tocsin push --messages "$seconds"; }
metrics-points() { at_tocsin metrics --seconds "$seconds"; }

# push.sh measures both sides, and prints a line for each.
push-apns() {
    require_free_ports 17700 17790
    BINARY=$binary "$(dirname "$0")/push.sh" 2>>"$folder/progress" | jq -Rc '
        capture("^(?<side>Tocsin|h2load): (?<rate>[0-9]+)")
        | {run: (if .side == "Tocsin" then "push-apns" else "push-h2load" end), perSecond: (.rate | tonumber)}'
}

# A node with a large file checks its rows in a tenth of its time, which counts as rest.
is_resting() {
    local before
    before=$(cpu_nanoseconds "${pids[1]}")
    sleep 0.5
    (($(cpu_nanoseconds "${pids[1]}") - before < 100000000))
}

store_million() {
    local missing=1000000 count
    echo "Storing a million messages" >&2
    while ((missing > 0)); do
        count=$(bench publish --name million --users 100 --topics 100 --connections 256 --messages "$missing" | jq .count) || true
        ((${count:-0} > 0)) || { tail -n 3 "$folder/progress" >&2; return 1; }
        missing=$((missing - count))
    done
}

# A node goes on indexing for search after a burst of messages, which is no part of the next measurement.
start_with_million() {
    mkdir -p "$million"
    ln -s "$(realpath "$million")" "$folder/1"
    start_cluster 1
    [[ -e $million/filled ]] || store_million || return 1
    patience=300 wait_until is_resting
    touch "$million/filled"
}

# A run's faults are in its line, and the report lists them. One that prints no line is named, and the others go on.
measure() { # RUN ROUND
    local start=$SECONDS
    : >"$folder/progress"
    : >"$folder/log"
    (trap stop_all EXIT && patience=30 && "$1") >"$folder/run" || true
    rm -rf "$folder"/[1-3]
    echo "Round $2 of $rounds: $1 took $((SECONDS - start)) s" >&2
    if [[ -s $folder/run ]]; then
        jq -c --arg run "$1" --arg round "$started/$2" '{run: $run, round: $round} + .' "$folder/run"
    else
        { echo "$1 FAILED:" && tail -qn 3 "$folder/progress" "$folder/log"; } >&2
        status=1
    fi
}

(($# > 0)) || set -- "${tests[@]}"
runs=()
for name in "$@"; do
    [[ -v runs_of[$name] || " ${runs_of[*]} " == *" $name "* ]] ||
        { echo "The tests are: ${tests[*]}. The runs are: ${runs_of[*]}." >&2; exit 2; }
    for run in ${runs_of[$name]:-$name}; do
        [[ " ${runs[*]} " == *" $run "* ]] || runs+=("$run")
    done
done

require_free_ports $((base_port + 1)) $((base_port + 2)) $((base_port + 3)) $((base_port + 101)) $((base_port + 102)) \
    $((base_port + 103))
ulimit -n "$(ulimit -Hn)"
started=$(date -u +%FT%TZ)
status=0
# Filling comes first, so that it does not separate runs that are compared.
if [[ " ${runs[*]} " == *" alerts-million "* && ! -e $million/filled ]]; then
    start_with_million
    stop_all
    rm "$folder/1"
fi
for round in $(seq "$rounds"); do
    for run in "${runs[@]}"; do measure "$run" "$round"; done
done
exit "$status"
