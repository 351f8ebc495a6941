# shellcheck shell=bash
# Sourced after nodes.sh: starts ntfy and NATS on loopback, on the ports and in the folder of the numbered nodes.
# shellcheck disable=SC2154,SC2016,SC2034,SC2004

ntfy=$(PATH=$(dirname "${BASH_SOURCE[0]}")/../.build/ntfy/bin:$PATH command -v ntfy) ||
    { echo "ntfy is missing. Install micromamba, or put ntfy on the PATH." >&2; exit 1; }
nats=$(PATH=$PATH:/usr/sbin command -v nats-server)

# Sets ntfy_token. Only the durable set-up has a message on the disk before it answers.
start_ntfy() { # durable|tuned
    local data=$folder/1
    mkdir "$data"
    ntfy_token=tk_$(od -An -N15 -tx1 /dev/urandom | tr -d ' ' | cut -c -29)
    cat >"$data/server.yml" <<YAML
listen-http: "127.0.0.1:$((base_port + 1))"
base-url: "$(url 1)"
log-level: error
cache-file: "$data/cache.db"
auth-file: "$data/auth.db"
auth-startup-queries: "pragma journal_mode = WAL;"
auth-default-access: deny-all
auth-users: ["bench:$(printf 'bench\nbench\n' | "$ntfy" user hash 2>/dev/null):user"]
auth-access: ["bench:*:read-write"]
auth-tokens: ["bench:$ntfy_token"]
visitor-request-limit-exempt-hosts: "127.0.0.1"
visitor-request-limit-burst: 100000000
visitor-subscription-limit: 1000000
visitor-message-daily-limit: 100000000
global-topic-limit: 1000000
YAML
    if [[ $1 == durable ]]; then
        echo 'cache-startup-queries: "pragma journal_mode = WAL; pragma synchronous = full;"'
    else
        echo 'cache-startup-queries: "pragma journal_mode = WAL; pragma synchronous = normal;"'
        printf 'cache-batch-size: 25\ncache-batch-timeout: 1s\n'
    fi >>"$data/server.yml"
    "$ntfy" serve --config "$data/server.yml" >>"$folder/log" 2>&1 &
    pids[1]=$!
    wait_until curl -sf "$(url 1)/v1/health"
    # Without a tier, ntfy refuses about one in a hundred of a user's concurrent requests with a 403.
    "$ntfy" tier --config "$data/server.yml" add --message-limit 100000000 unlimited >>"$folder/log" 2>&1
    "$ntfy" user --config "$data/server.yml" change-tier bench unlimited >>"$folder/log" 2>&1
}

# Prints the reply to one request to JetStream's API.
ask_jetstream() { # SUBJECT [JSON]
    local socket line body=${2:-}
    exec {socket}<>"/dev/tcp/127.0.0.1/$((base_port + 1))" || return 1
    printf 'CONNECT {"verbose":false}\r\nSUB reply 1\r\nPUB $JS.API.%s reply %d\r\n%s\r\n' "$1" ${#body} "$body" >&"$socket"
    while read -r -t 2 -u "$socket" line && [[ $line != '{'* ]]; do :; done
    exec {socket}>&-
    [[ $line == '{'* && $line != *'"error"'* ]] && echo "$line"
}

nats_leader() { ask_jetstream STREAM.INFO.bench | jq -er '.cluster | select(.replicas | all(.current)) | .leader[1:]'; }

# Three servers, and a stream in files that all of them hold.
start_nats() {
    local node routes=()
    for node in 1 2 3; do routes+=("nats://127.0.0.1:$((base_port + 100 + node))"); done
    for node in 1 2 3; do
        "$nats" --name "n$node" --addr 127.0.0.1 --port $((base_port + node)) --jetstream --store_dir "$folder/$node" \
            --cluster_name bench --cluster "${routes[node - 1]}" --routes "$(commas "${routes[@]}")" >>"$folder/log" 2>&1 &
        pids[$node]=$!
    done
    wait_until ask_jetstream STREAM.CREATE.bench '{"name":"bench","subjects":["bench.>"],"num_replicas":3}'
    wait_until nats_leader
}
