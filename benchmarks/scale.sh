#!/usr/bin/env bash
# Measures how a cluster grows. Usage: benchmarks/scale.sh balance | takeover | cursor | users
set -euo pipefail
# shellcheck source=benchmarks/nodes.sh
source "$(dirname "$0")/nodes.sh"

memory_kib() { awk "/^$2:/ { print \$2 }" "/proc/${pids[$1]}/status"; } # NODE FIELD
disk_bytes() { stat -c %s "$folder/$1/tocsin.db"; }

# How evenly six nodes share the messages of 3,000 users, and how much a seventh moves.
balance() {
    start_cluster 6
    make_users 3000 3
    wait_until_settled
    cluster >"$folder/before"
    start_node 7
    wait_until_settled
    cluster | jq -r --slurpfile before "$folder/before" '
        ($before[0].nodes | map(.messages)) as $old | (.nodes | map(.messages)) as $new | ($old | add / 3) as $total
        | "Share of \($total) messages on six nodes, in %: \($old | map(. / $total * 1000 | round / 10))",
          "On seven: \($new | map(. / $total * 1000 | round / 10)); an even share is \(3000 / 7 | round / 10)",
          "Change on the first six: \([range(6) | $new[.] - $old[.]]); the seventh took \($new[6])"'
}

# The peak memory of a node while it takes in 1,000,000 messages, and of one that then copies them all.
takeover() {
    start_cluster 1
    make_users 100 10
    until [ "$(cluster | jq '.nodes[0].messages')" -ge 1000000 ]; do publish_with_wrk 10 5 >/dev/null; done
    local count start=$SECONDS
    count=$(cluster | jq '.nodes[0].messages')
    start_node 2
    wait_until_settled
    echo "Copied $(cluster | jq '.nodes[1].messages') of $count messages in $((SECONDS - start)) s"
    echo "Peak memory: $(($(memory_kib 1 VmHWM) / 1024)) MiB on the source, $(($(memory_kib 2 VmHWM) / 1024)) MiB on the copy"
    stop_node 1
    echo "Disk: $(($(disk_bytes 1) / count)) bytes for each message"
}

# The length of a client's cursor over 200 restarts that each wrote to its topic.
cursor() {
    start_cluster 1
    make_users 1 1
    local token page cursor="" longest=0
    token=$(cat "$folder/tokens")
    for _ in $(seq 200); do
        stop_node 1
        start_cluster 1
        call "$token" /topic1 again >/dev/null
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

# What 20,000 users cost, each with a token, three devices and a topic that holds one message.
users() {
    start_cluster 1
    local memory count=20000
    memory=$(memory_kib 1 VmRSS)
    make_users "$count" 1
    awk '{ for (n = 0; n < 3; n++) printf "%s /api/v1/devices {\"platform\":\"fcm\",\"token\":\"%0160d\"}\n", $1, NR * 3 + n }' \
        "$folder/tokens" | call_each >/dev/null
    stop_node 1
    start_cluster 1
    echo "For each user: $((($(memory_kib 1 VmRSS) - memory) * 1024 / count)) bytes of memory, $(($(disk_bytes 1) / count)) of disk"
}

case ${1:-} in
    balance | takeover | cursor | users) "$1" ;;
    *) echo "Usage: $0 balance | takeover | cursor | users" >&2; exit 2 ;;
esac
