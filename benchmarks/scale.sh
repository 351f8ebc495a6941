#!/usr/bin/env bash
# Measures how a cluster grows and lasts. See benchmarks/README.md.
set -euo pipefail
# shellcheck source=benchmarks/nodes.sh
source "$(dirname "$0")/nodes.sh"

summarize() {
    jq -r '"\(.name): \(.count) \(.unit), \(.perSecond | round)/s, p50 \(.latencyMilliseconds.p50 * 10 | round / 10) ms, "
        + "p99 \(.latencyMilliseconds.p99 | round) ms, \(.publishes.refused // 0) refused, "
        + "\(.server.cpuMicrosecondsEach * 10 | round / 10) µs each, peak \(.server.peakMemoryBytes / 1048576 | round) MiB"
        + (.deliveries | if . then ", \(.lost) lost, \(.repeated) repeated, \(.reordered) reordered" else "" end)
        + (.warnings + .faults | map(". " + .) | add // "")'
}

# How evenly six nodes share the messages of 3,000 users, and how much a seventh moves.
balance() {
    start_cluster 6
    bench fill --users 3000 --devices 0 --messages 9000 >/dev/null
    wait_until is_settled
    cluster >"$folder/before"
    start_node 7
    wait_until is_settled
    cluster | jq -r --slurpfile before "$folder/before" '
        ($before[0].nodes | map(.messages)) as $old | (.nodes | map(.messages)) as $new | ($old | add / 3) as $total
        | "Share of \($total) messages on six nodes, in %: \($old | map(. / $total * 1000 | round / 10))",
          "On seven: \($new | map(. / $total * 1000 | round / 10)); an even share is \(3000 / 7 | round / 10)",
          "Change on the first six: \([range(6) | $new[.] - $old[.]]); the seventh took \($new[6])"'
}

# The peak memory of a node while it takes in 1,000,000 messages, and of one that then copies them all.
takeover() {
    start_cluster 1
    bench publish --users 100 --messages 1000000 >/dev/null
    local start=$SECONDS
    start_node 2
    wait_until is_settled
    echo "Copied $(cluster | jq '.nodes[1].messages') messages in $((SECONDS - start)) s"
    echo "Peak memory: $(($(memory_kib 1 VmHWM) / 1024)) MiB on the source, $(($(memory_kib 2 VmHWM) / 1024)) MiB on the copy"
}

# The length of a client's cursor over 200 restarts that each wrote to its topic.
cursor() {
    start_cluster 1
    local token page cursor="" longest=0
    call "$TOCSIN_ADMIN_TOKEN" /api/v1/users '{"name": "bench"}' >/dev/null
    token=$(call "$TOCSIN_ADMIN_TOKEN" /api/v1/users/bench/tokens '{}' | jq -r .token)
    for _ in $(seq 200); do
        stop_node 1
        start_cluster 1
        call "$token" /alerts again >/dev/null
        cursor=$(call "$token" "/api/v1/sync?cursor=$cursor" | jq -r .cursor)
        longest=$((${#cursor} > longest ? ${#cursor} : longest))
    done
    echo "Following along: ${#cursor} bytes at the end, $longest at most"
    cursor="" longest=0 page='{"more": true}'
    while [ "$(jq .more <<<"$page")" = true ]; do
        page=$(call "$token" "/api/v1/sync?limit=5&cursor=$cursor")
        cursor=$(jq -r .cursor <<<"$page")
        longest=$((${#cursor} > longest ? ${#cursor} : longest))
    done
    echo "Paging from the start: $longest bytes at most"
}

cpu_ticks() { awk '{ print $14 + $15 }' "/proc/${pids[$1]}/stat"; } # NODE

# A node that has started goes on to work out every topic's audience.
is_idle() { # NODE
    local before
    before=$(cpu_ticks "$1")
    sleep 1
    (($(cpu_ticks "$1") - before < 5))
}

restart_and_weigh() { # LABEL
    stop_node 1
    local start=${EPOCHREALTIME/./} disk
    disk=$(stat -c %s "$folder/1/tocsin.db")
    start_node 1
    wait_until curl -sf "$(url 1)/readyz"
    local ready=$(((${EPOCHREALTIME/./} - start) / 1000))
    wait_until is_idle 1
    echo "$1: ready in $ready ms, idle after $(((${EPOCHREALTIME/./} - start) / 1000000)) s," \
        "$(memory_kib 1 VmRSS) KiB of memory, $((disk / 1024)) KiB of disk"
}

# One node whose users each have a token, a topic, three devices and ten messages.
size() { # USERS
    start_cluster 1
    restart_and_weigh Empty
    bench fill --users "$1" --devices $((3 * $1)) --messages 1 >/dev/null
    restart_and_weigh "$1 users"
    stop_node 1
    rm -r "$folder/1"
    start_cluster 1
    bench fill --users "$1" --devices $((3 * $1)) --messages $((10 * $1)) | summarize
    restart_and_weigh "With $((10 * $1)) messages"
}

# A node with 100,000 users and 1,000,000 messages and one with a tenth of both, measured in turn.
growth() {
    local users
    for users in 10000 100000; do
        start_cluster 1
        bench fill --users "$users" --devices $((3 * users)) --messages $((10 * users)) >/dev/null
        stop_node 1
        mv "$folder/1" "$folder/of-$users"
    done
    for _ in $(seq 5); do
        for users in 10000 100000; do
            cp -r "$folder/of-$users" "$folder/1"
            sync
            start_cluster 1
            wait_until is_idle 1
            bench catchup --topics 1000 --messages 30000 | summarize | sed "s/^/$users users, /"
            stop_node 1
            rm -r "$folder/1"
        done
    done
}

# Offers three nodes twice what they can take, from enough connections to keep offering it, and reads everything back.
overload() {
    start_cluster 3
    local capacity
    capacity=$(bench publish --users 100 --connections 512 --seconds 5 | jq '.perSecond | round')
    echo "Capacity: $capacity/s"
    for _ in 1 2; do
        bench catchup --users 100 --topics 100 --connections 9000 --rate $((2 * capacity)) --seconds 20 | summarize
    done
    echo "Nodes held to be down: $(grep -c 'A node is down' "$folder/log")"
}

# Fan-out to 1,000 streams while 1,000 more read nothing.
stalled() {
    start_cluster 1
    for count in 0 1000; do bench fanout --stalled "$count" | summarize; done
}

# CPU for each thread, with the connections on the core thread and on loops of their own.
loops() {
    local count test
    for _ in 1 2 3; do
        for count in 0 1 2; do
            for test in publish fanout; do
                TOCSIN_LOOPS=$count start_cluster 1
                bench "$test" --seconds 5 | jq -r --arg count "$count" '"\(.name), \($count) loops: \(.perSecond | round)/s; "
                    + (.server.threads | map("\(.name) \(.cpuMicrosecondsEach * 100 | round / 100) µs") | sort | join(", "))'
                stop_all
                rm -r "$folder/1"
            done
        done
    done
}

# Three nodes under steady publishing and fan-out, with their memory in MiB every tenth of the way.
soak() { # SECONDS
    start_cluster 3
    bench publish --users 100 --rate 1000 --seconds "$1" | summarize &
    local publisher=$! node
    bench fanout --streams 300 --members --rate 10 --seconds "$1" | summarize &
    for _ in $(seq 10); do
        sleep $(($1 / 10))
        echo "At $SECONDS s:$(for node in 1 2 3; do printf ' %d' $(($(memory_kib "$node" VmRSS) / 1024)); done)"
    done
    wait "$publisher" $!
    echo "Nodes held to be down: $(grep -c 'A node is down' "$folder/log")"
}

case ${1:-} in
    balance | takeover | cursor | growth | overload | stalled | loops) "$1" ;;
    size) size "${2:-100000}" ;;
    soak) soak "${2:-600}" ;;
    *) echo "Usage: $0 balance | takeover | cursor | size [USERS] | growth | overload | stalled | loops | soak [SECONDS]" >&2; exit 2 ;;
esac
