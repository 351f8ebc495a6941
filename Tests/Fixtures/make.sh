#!/usr/bin/env bash
# Stores one of everything, and keeps the files with what the API said of them. Run it once for each new format.
#
#   Tests/Fixtures/make.sh BINARY FOLDER
set -euo pipefail

binary=$(realpath "${1:?usage: $0 BINARY FOLDER}")
readonly folder=${2:?usage: $0 BINARY FOLDER}
mkdir "$folder"
work=$(mktemp -d)
export TOCSIN_URL=http://127.0.0.1:17799 TOCSIN_HOME=$work/home TOCSIN_ADMIN_TOKEN=only-for-fixtures
"$binary" serve --node node1 --data "$work/data" --listen 127.0.0.1:17799 >"$work/log" 2>&1 &
node=$!
trap 'kill "$node" 2>/dev/null || true; rm -rf "$work"' EXIT

# call TOKEN METHOD ROUTE [BODY]
call() {
    curl -fsS --retry 9 --retry-connrefused -H "Authorization: Bearer $1" -X "$2" "$TOCSIN_URL/api/v1/$3" -d "${4:-}"
}

{
    call "$TOCSIN_ADMIN_TOKEN" POST users '{"name": "Ana", "password": "correct horse"}'
    call "$TOCSIN_ADMIN_TOKEN" POST users '{"name": "ben"}'
    token=$(call "$TOCSIN_ADMIN_TOKEN" POST users/ana/tokens '{"label": "laptop"}' | jq -r .token)
    ben=$(call "$TOCSIN_ADMIN_TOKEN" POST users/ben/tokens | jq -r .token)
    for topic in alerts jobs deleted; do call "$token" POST topics '{"name": "'$topic'", "retentionSeconds": 0}'; done
    call "$token" POST topics/deleted/messages '{"body": "Must not return"}'
    call "$token" DELETE topics/deleted
    shared=$(call "$ben" POST topics '{"name": "Straße 🚨", "retentionSeconds": 0}' | jq -r .id)
    call "$ben" PUT "topics/$shared/members/ana" '{"role": "publisher"}'
    call "$token" PUT "topics/$shared/subscription" '{"alias": "team"}'
    call "$token" POST topics/team/messages '{"body": "Shared"}'
    call "$token" PUT topics/alerts/members/ben '{"role": "reader"}'
    call "$token" PATCH topics/alerts '{"hideContent": true, "paging": {"priority": 5, "repeatSeconds": 60},
        "escalation": {"steps": [{"afterSeconds": 0, "users": ["ana"]}, {"afterSeconds": 600, "users": ["ben"]}]}}'
    page=$(call "$token" POST topics/alerts/messages '{"title": "db1 is down", "body": "磁盘 **full**", "type": 7,
        "priority": 5, "tags": ["db"], "key": "db1", "state": "firing", "url": "https://example.com", "markdown": true,
        "actions": [{"action": "copy", "label": "Copy", "value": "db1"}]}' | jq -r .id)
    call "$token" PUT "topics/alerts/messages/$page/read"
    call "$token" PUT "topics/alerts/messages/$page/ack"
    call "$token" POST devices '{"platform": "fcm", "token": "a-token", "label": "Phone", "silentFirst": true}'
    call "$token" PUT quiet-hours '{"start": "22:00", "end": "07:00", "timeZone": "Europe/Berlin"}'
    call "$token" PUT topics/jobs/checks/backup '{"cron": "0 3 * * *", "timeZone": "Europe/Berlin"}'
    call "$token" PUT topics/jobs/rules/slow '{"measurement": "api", "field": "v", "statistic": "p95", "above": 2}'
    revoked=$(call "$token" POST tokens '{"scope": "publish", "topics": ["alerts"]}')
    call "$token" DELETE "tokens/$(jq -r .id <<<"$revoked")"
    incident=$(call "$token" POST topics/jobs/messages '{"title": "Stuck", "key": "job", "state": "firing"}' |
        jq -r .incidentId)
    "$binary" login ana --password-stdin <<<"correct horse"
    "$binary" sync
    cursor=$(call "$token" GET sync | jq -r .cursor)
    call "$token" POST topics/alerts/messages '{"body": "After the cursor"}'
} >/dev/null

for route in me tokens topics topics/alerts/members topics/alerts/messages topics/team/messages devices quiet-hours \
    checks rules push/web-key "messages?q=%E7%A3%81"; do
    # What is deleted here depends on the time or the address.
    call "$token" GET "$route" | jq --arg route "$route" '{($route): del(.items[]? | .status, .deadline, .pingUrl)}'
done | jq --slurp --sort-keys add >"$folder/replies.json"
jq -n --arg token "$token" --arg cursor "$cursor" --arg revokedToken "$(jq -r .token <<<"$revoked")" \
    '$ARGS.named' >"$folder/credentials.json"

"$binary" backup "$folder/backup.db"
kill "$node"
wait "$node"
cp "$work/data/tocsin.db" "$folder"
"$binary" publish alerts "From the outbox" || (($? == 75))
"$binary" incidents snooze "$incident" 1h || (($? == 75))
sqlite3 "$TOCSIN_HOME/login.db" ".backup '$folder/login.db'"
