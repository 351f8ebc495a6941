# shellcheck shell=bash
# Sourced after nodes.sh: starts ntfy, NATS, Redis and Nchan on loopback, on the ports and in the folder of the numbered nodes.
# shellcheck disable=SC2154,SC2016,SC2034,SC2004

PATH=$(dirname "${BASH_SOURCE[0]}")/../.build/ntfy/bin:$PATH:/usr/sbin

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
auth-users: ["bench:$(printf 'bench\nbench\n' | ntfy user hash 2>/dev/null):user"]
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
    ntfy serve --config "$data/server.yml" >>"$folder/log" 2>&1 &
    pids[1]=$!
    wait_until curl -sf "$(url 1)/v1/health"
    # Without a tier, ntfy refuses about one in a hundred of a user's concurrent requests with a 403.
    ntfy tier --config "$data/server.yml" add --message-limit 100000000 unlimited >>"$folder/log" 2>&1
    ntfy user --config "$data/server.yml" change-tier bench unlimited >>"$folder/log" 2>&1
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
        nats-server --name "n$node" --addr 127.0.0.1 --port $((base_port + node)) --jetstream --store_dir "$folder/$node" \
            --cluster_name bench --cluster "${routes[node - 1]}" --routes "$(commas "${routes[@]}")" >>"$folder/log" 2>&1 &
        pids[$node]=$!
    done
    wait_until ask_jetstream STREAM.CREATE.bench '{"name":"bench","subjects":["bench.>"],"num_replicas":3}'
    wait_until nats_leader
}

# Redis flushes its log before it answers.
start_redis() {
    mkdir "$folder/1"
    redis-server --bind 127.0.0.1 --port $((base_port + 1)) --dir "$folder/1" --save '' --appendonly yes \
        --appendfsync always >>"$folder/log" 2>&1 &
    pids[1]=$!
    wait_until redis-cli -e -p $((base_port + 1)) ping
}

# Adds messages of 200 bytes to 1,000 streams over 64 connections, and prints the figures as `tocsin bench` names them.
measure_redis() { # COUNT
    local before
    before=$(cpu_nanoseconds "${pids[1]}")
    command time --format '%U %S %e' --output "$folder/time" redis-benchmark -p $((base_port + 1)) -c 64 -r 1000 \
        -n "$1" --csv xadd t:__rand_int__ '*' m "$(printf '%0200d' 0)" >"$folder/redis" || return 1
    tail -n 1 "$folder/redis" | jq -Rc --argjson count "$1" --rawfile time "$folder/time" \
        --argjson server $(($(cpu_nanoseconds "${pids[1]}") - before)) '
        ("[\(.)]" | fromjson | .[1:] | map(tonumber)) as [$rate, $mean, $least, $p50, $p95, $p99]
        | ($time | rtrimstr("\n") | split(" ") | map(tonumber)) as [$user, $system, $seconds]
        | {
            perSecond: $rate, latencyMilliseconds: {p50: $p50, p99: $p99},
            server: {cpuMicrosecondsEach: ($server / 1000 / $count)},
            client: {cores: (($user + $system) / $seconds), cpuMicrosecondsEach: (($user + $system) * 1e6 / $count)}
        }'
}

# Sets nchan_worker to the id of nginx's one worker, which keeps each channel's last messages in memory.
start_nchan() {
    mkdir "$folder/1"
    cat >"$folder/1/nginx.conf" <<CONFIG
load_module /usr/lib/nginx/modules/ngx_nchan_module.so;
daemon off;
worker_processes 1;
pid nginx.pid;
events { worker_connections 12000; }
http {
    access_log off;
    keepalive_requests 1000000000;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {
        listen 127.0.0.1:$((base_port + 1)) backlog=4096;
        location ~ ^/([^/]+)\$ {
            nchan_publisher http;
            nchan_channel_id \$1;
            nchan_message_buffer_length 1000;
        }
        location ~ ^/([^/]+)/raw\$ {
            nchan_subscriber http-raw-stream;
            nchan_channel_id \$1;
        }
    }
}
CONFIG
    nginx -p "$folder/1" -c nginx.conf -e stderr >>"$folder/log" 2>&1 &
    pids[1]=$!
    wait_until curl -sf -d ready "$(url 1)/ready"
    nchan_worker=$(pgrep --parent "${pids[1]}")
}
