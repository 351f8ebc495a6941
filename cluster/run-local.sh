#!/usr/bin/env bash
# Runs three nodes on loopback until Ctrl-C, with a first user. Data and secrets are kept between runs.
#
#   cluster/run-local.sh BINARY
#
# LOCAL_CLUSTER_PORT (7700) is the first node's port, and the others' are 10 and 20 higher; peers use the port after
# each. LOCAL_CLUSTER_FOLDER (.local-cluster) holds everything; remove it to start afresh.
set -euo pipefail
umask 077

readonly binary=${1:?usage: $0 BINARY}
readonly first_port=${LOCAL_CLUSTER_PORT:-7700}
readonly user=demo
readonly start_timeout_seconds=60
folder=$(realpath -m "${LOCAL_CLUSTER_FOLDER:-$(dirname "$0")/../.local-cluster}")
readonly folder
ports=()
pids=()

fail() {
    echo "error: $*" >&2
    exit 1
}

choose_ports() {
    if [[ ! $first_port =~ ^[1-9][0-9]{0,4}$ ]] || ((first_port > 65514)); then
        fail "LOCAL_CLUSTER_PORT must be a number from 1 to 65514"
    fi
    ports=("$first_port" $((first_port + 10)) $((first_port + 20)))
    local client port
    for client in "${ports[@]}"; do
        for port in "$client" $((client + 1)); do
            if grep -qsE ":$(printf %04X "$port") 0+:0000 0A " /proc/net/tcp /proc/net/tcp6; then
                fail "port $port is in use. Stop what listens there, or choose other ports:" \
                    "LOCAL_CLUSTER_PORT=$((first_port % 60000 + 100)) make run"
            fi
        done
    done
}

make_secret() {
    [[ -s $folder/$1 ]] || od -An -N"$2" -tx1 /dev/urandom | tr -d ' \n' >"$folder/$1"
}

start_nodes() {
    local index join=
    for index in 0 1 2; do join+="${join:+,}127.0.0.1:$((ports[index] + 1))"; done
    for index in 0 1 2; do
        # A session of its own keeps Ctrl-C from a node, so it gets one signal, from here or at this script's death.
        env -u TOCSIN_CLUSTER_SECRET -u TOCSIN_ADMIN_TOKEN -u TOCSIN_METRICS_TOKEN \
            TOCSIN_METRICS_TOKEN_FILE="$folder/metrics-token" \
            TOCSIN_CLUSTER_SECRET_FILE="$folder/cluster-secret" TOCSIN_ADMIN_TOKEN_FILE="$folder/admin-token" \
            setsid setpriv --pdeathsig TERM "$binary" serve --node "node$((index + 1))" \
            --data "$folder/node$((index + 1))" --listen "127.0.0.1:${ports[index]}" \
            --peer-listen "127.0.0.1:$((ports[index] + 1))" --join "$join" \
            >>"$folder/node$((index + 1)).log" 2>&1 9>&- &
        pids+=($!)
    done
}

# shellcheck disable=SC2317,SC2329 # A trap calls it.
stop_nodes() {
    trap '' INT TERM HUP
    local running
    mapfile -t running < <(jobs -pr)
    ((${#running[@]} > 0)) || return 0
    kill -TERM "${running[@]}" 2>/dev/null || true
    wait
    printf '\nEvery node has stopped. The data stays in %s\n' "$folder"
}

# request INDEX PATH [CURL ARGUMENTS]: prints the reply's body, and fails unless it is a success.
request() {
    curl --disable --silent --fail-with-body --noproxy '*' --max-time 30 "${@:3}" "http://127.0.0.1:${ports[$1]}$2"
}

# Secrets reach curl through pipes, since any user of the machine can read a process's arguments.
as_operator() {
    request "$@" --header @<(printf 'Authorization: Bearer %s\n' "$(<"$folder/admin-token")")
}

as_user() {
    request "$@" --header "@$folder/$user.header"
}

is_settled() {
    local status
    request "$1" /readyz >/dev/null && status=$(as_operator "$1" /api/v1/cluster) &&
        [[ $status == *'"settled":true'* && $status =~ (\"up\":true.*){3} ]]
}

wait_until_settled() {
    local index other deadline=$((SECONDS + start_timeout_seconds))
    for index in 0 1 2; do
        until is_settled "$index"; do
            for other in 0 1 2; do
                kill -0 "${pids[other]}" 2>/dev/null ||
                    fail "node$((other + 1)) did not start:"$'\n'"$(tail -n 3 "$folder/node$((other + 1)).log")"
            done
            ((SECONDS < deadline)) || fail "node$((index + 1)) is not ready. See $folder/node$((index + 1)).log"
            sleep 0.1
        done
    done
}

make_user() {
    if [[ -s $folder/$user.header ]] && as_user 0 /api/v1/topics >/dev/null; then return; fi
    local reply
    # This is refused if the user exists already, and the next request shows whether that was the reason.
    printf '{"name":"%s","password":"%s"}' "$user" "$(<"$folder/password")" |
        as_operator 0 /api/v1/users --data-binary @- >/dev/null || true
    reply=$(as_operator 0 "/api/v1/users/$user/tokens" --data '{"label":"make run"}') || true
    [[ $reply =~ \"token\":\"([^\"]+)\" ]] || fail "cannot make the user $user: $reply"
    printf 'Authorization: Bearer %s\n' "${BASH_REMATCH[1]}" >"$folder/$user.header"
}

send_alert() {
    local reply
    reply=$(as_user 0 /alerts --header 'Title: Hello' --data 'The cluster is running.') || true
    [[ $reply =~ \"id\":\"([^\"]+)\" ]] || fail "node1 refused the first alert: $reply"
    local id=${BASH_REMATCH[1]} deadline=$((SECONDS + start_timeout_seconds))
    until [[ $(as_user 2 /api/v1/topics/alerts/messages) == *"$id"* ]]; do
        ((SECONDS < deadline)) || fail "the first alert did not reach node3. See $folder/node3.log"
        sleep 0.1
    done
    echo "Alert $id was sent to node1 and read back from node3."
}

show_usage() {
    local index header
    header=$(printf %q "$folder/$user.header")
    echo
    for index in 0 1 2; do echo "  node$((index + 1))  http://127.0.0.1:${ports[index]}  pid ${pids[index]}"; done
    cat <<TEXT

Open http://127.0.0.1:${ports[0]}/ and sign in as $user with the password $(<"$folder/password")
The logs and the operator's admin-token are in $folder

Watch one node:
  curl -N -H @$header http://127.0.0.1:${ports[2]}/api/v1/stream
Send an alert to another:
  curl -H @$header -d "disk full" http://127.0.0.1:${ports[0]}/alerts

Ctrl-C stops every node.
TEXT
}

[[ -x $binary ]] || fail "$binary is not a program. Run: make build"
mkdir -p "$folder"
exec 9>"$folder/lock"
flock --nonblock 9 || fail "a cluster is already running in $folder"
choose_ports
make_secret cluster-secret 32
make_secret admin-token 32
make_secret metrics-token 32
make_secret password 10

trap stop_nodes EXIT
trap 'exit 0' INT TERM HUP
start_nodes
wait_until_settled
make_user
send_alert
show_usage
# Killing a node is a fair experiment, and the shell would answer it with the whole command line.
wait 2>/dev/null
fail "every node has ended. See the logs in $folder"
