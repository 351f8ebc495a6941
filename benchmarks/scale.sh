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

is_idle() { # NODE
    local before
    before=$(cpu_ticks "$1")
    sleep 1
    (($(cpu_ticks "$1") - before < 5))
}

# Starts node 1 again, and sets `ready_ms`.
restart() {
    stop_node 1
    local start=${EPOCHREALTIME/./}
    start_node 1
    until curl -sf "$(url 1)/readyz" >/dev/null; do kill -0 "${pids[1]}"; done
    ready_ms=$(((${EPOCHREALTIME/./} - start) / 1000))
}

# Publishes one message, and prints the reply's status and its seconds.
timed_publish() { # TOKEN TOPIC
    curl -s -o /dev/null -w '%{http_code} %{time_total}\n' "$(url 1)/api/v1/topics/$2/messages" \
        -H "Authorization: Bearer $1" -d '{"body": "hello"}'
}

spread() { sort -n | awk '{ ms[NR] = $1 * 1000 } END { printf "median %.1f ms, slowest %.1f ms\n", ms[int((NR + 1) / 2)], ms[NR] }'; }

# How node 1 starts, and how it then serves 50 users whom it has not seen since.
weigh() {
    local user id token topic
    for user in $(call "$TOCSIN_ADMIN_TOKEN" '/api/v1/users?limit=50' | jq -r '.items[].id'); do
        read -r id token < <(call "$TOCSIN_ADMIN_TOKEN" "/api/v1/users/$user/tokens" '{}' | jq -r '"\(.id) \(.token)"')
        echo "$user $id $token $(call "$token" /api/v1/topics | jq -r '.items[0].name')"
    done >"$folder/idle"

    restart
    sleep 2
    echo "Ready in $ready_ms ms. After 2 s: $(($(cpu_ticks 1) * 10)) ms of CPU, $(($(memory_kib 1 VmRSS) / 1024)) MiB of" \
        "memory, $(($(stat -c %s "$folder/1/tocsin.db") / 1048576)) MiB of disk"
    for id in first second; do
        while read -r _ _ token topic; do timed_publish "$token" "$topic"; done <"$folder/idle" >"$folder/replies"
        echo "An idle user's $id publish: $(awk '{ print $2 }' "$folder/replies" | spread)," \
            "$(grep -vc '^20' "$folder/replies") failed"
    done
    while read -r user id token topic; do
        curl -sSf -o /dev/null -w '%{time_total} ' -X DELETE "$(url 1)/api/v1/users/$user/tokens/$id" \
            -H "Authorization: Bearer $TOCSIN_ADMIN_TOKEN"
        timed_publish "$token" "$topic"
    done <"$folder/idle" >"$folder/replies"
    echo "A revocation: $(spread <"$folder/replies"), $(grep -vc ' 401 ' "$folder/replies") tokens worked after it"

    restart
    bench publish --users 100 --seconds 3 | summarize | sed 's/^/Straight after a start, /'
    bench publish --users 100 --seconds 3 | summarize | sed 's/^/After that, /'
}

# One node whose users each have a token, a topic and three devices.
size() { # USERS MESSAGES
    start_cluster 1
    bench fill --users "$1" --devices $((3 * $1)) --messages "$2" >/dev/null
    echo "Filled in $SECONDS s, with a peak of $(($(memory_kib 1 VmHWM) / 1024)) MiB"
    weigh
}

# The same for a data folder that "tocsin bench fill" has filled under the node name n1. It is written to.
filled() { # FOLDER
    ln -s "$(realpath "$1")" "$folder/1"
    start_cluster 1
    weigh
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
    size) size "${2:-100000}" "${3:-1}" ;;
    filled) filled "${2:?Give a data folder}" ;;
    soak) soak "${2:-600}" ;;
    *) echo "Usage: $0 balance | takeover | cursor | size [USERS [MESSAGES]] | filled FOLDER | growth | overload | stalled | loops | soak [SECONDS]" >&2; exit 2 ;;
esac
