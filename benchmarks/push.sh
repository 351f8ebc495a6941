#!/usr/bin/env bash
# Measures APNs sends for each CPU-second of one node, beside h2load, against nghttpd on loopback.
# Needs Debian's nghttp2-server, nghttp2-client, openssl and jq.
#
#   benchmarks/push.sh [DEVICES] [MESSAGES] [PEOPLE]
set -euo pipefail

readonly binary=${BINARY:-$(dirname "$0")/../.build/release/tocsin}
readonly devices=${1:-10000} messages=${2:-10} people=${3:-1}
readonly url=http://127.0.0.1:17700 apple=https://localhost:17790
folder=$(mktemp -d)
pids=()
trap 'kill "${pids[@]}" 2>/dev/null; wait; rm -rf "$folder"' EXIT
TOCSIN_ADMIN_TOKEN=$(openssl rand -hex 16)
export TOCSIN_ADMIN_TOKEN

call() { curl -sSf "$url$2" -H "Authorization: Bearer $1" ${3:+-d "$3"}; }
cpu_nanoseconds() { cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'; }

# Makes a request for each line of "METHOD TOKEN PATH BODY", and prints the answers. Arguments go to curl.
call_each() {
    awk -v url="$url" '{
        printf "%srequest = %s\nurl = %s%s\nfail\n", (NR > 1 ? "next\n" : ""), $1, url, $3
        printf "header = \"Authorization: Bearer %s\"\ndata = %s\n", $2, $4
    }' | curl --no-progress-meter --fail-early --config - "$@"
}

wait_until_idle() { # PID
    local before=0
    until (($(cpu_nanoseconds "$1") - before < 20000000)); do
        before=$(cpu_nanoseconds "$1")
        sleep 0.3
    done
}

# nghttpd answers 200 for a path that is a file.
mkdir -p "$folder/root/3/device"
seq -f '%064.0f' "$devices" >"$folder/tokens"
(cd "$folder/root/3/device" && xargs touch <"$folder/tokens")
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
    -addext subjectAltName=DNS:localhost -keyout "$folder/key" -out "$folder/certificate" 2>/dev/null
nghttpd --address 127.0.0.1 --max-concurrent-streams 1000 --htdocs "$folder/root" "${apple##*:}" \
    "$folder/key" "$folder/certificate" &
pids+=($!)
"$binary" serve --data "$folder/data" --listen "${url#*//}" --log-level error --ca-file "$folder/certificate" \
    --apns-url "$apple" --apns-key-file "$folder/key" --apns-key-id KEY1234567 --apns-team-id TEAM123456 \
    --apns-topic com.example.app >/dev/null &
node=$!
pids+=("$node")
curl -sf --retry 20 --retry-all-errors --retry-delay 1 "$url/readyz" >/dev/null

# The first person owns the topic, and the devices are dealt out to all in turn.
seq -f "POST $TOCSIN_ADMIN_TOKEN /api/v1/users {\"name\":\"p%.0f\"}" "$people" | call_each --parallel >/dev/null
seq -f "POST $TOCSIN_ADMIN_TOKEN /api/v1/users/p%.0f/tokens {}" "$people" | call_each | jq -r .token >"$folder/people"
token=$(head -1 "$folder/people")
call "$token" /api/v1/topics '{"name": "alerts"}' >/dev/null
if ((people > 1)); then
    seq -f "PUT $token /api/v1/topics/alerts/members/p%.0f {\"role\":\"reader\"}" 2 "$people" | call_each >/dev/null
fi
awk 'NR == FNR { person[count++] = $1; next }
    { printf "POST %s /api/v1/devices {\"platform\":\"apns\",\"token\":\"%s\"}\n", person[FNR % count], $1 }' \
    "$folder/people" "$folder/tokens" | call_each --parallel >/dev/null
sleep 3
wait_until_idle "$node"

body=$(printf '{"body": "%0200d"}' 0)
start=$(cpu_nanoseconds "$node")
for _ in $(seq "$messages"); do
    last=$(call "$token" /api/v1/topics/alerts/messages "$body" | jq -r .id)
    wait_until_idle "$node"
done
spent=$(($(cpu_nanoseconds "$node") - start))

delivered=0 page=
while [[ $page != null ]]; do
    read -r count page < <(call "$token" "/api/v1/topics/alerts/messages/$last/deliveries?limit=1000&page=$page" |
        jq -r '"\([.items[] | select(.status == "delivered" and (.attempts | length) == 1)] | length) \(.next)"')
    delivered=$((delivered + count))
done
((delivered == devices)) || { echo "Only $delivered of $devices devices were pushed once." >&2; exit 1; }
echo "Tocsin: $((devices * messages * 1000000000 / spent)) sends for each CPU-second"

echo "$body" >"$folder/body"
sed "s|^|$apple/3/device/|" "$folder/tokens" >"$folder/urls"
h2load --requests $((devices * messages)) --max-concurrent-streams 256 --data "$folder/body" \
    --input-file "$folder/urls" | awk '/^finished in/ { printf "h2load: %d requests a second\n", $4 }'
