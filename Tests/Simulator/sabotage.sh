#!/usr/bin/env bash
# Shows that the simulator can fail. In a copy of the tree it breaks one rule at a time, and expects the right checker to
# report a broken promise within SEEDS seeds (default 200).
#
# Usage: sabotage.sh [NAME...]    A name is that of one sabotage below, or of a group: engine or paging.
#
# COPY names a folder in which to keep the copy, so that the next run builds only what has changed. CONFIGURATION is
# debug (the default) or release.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
seeds=${SEEDS:-200}
configuration=${CONFIGURATION:-debug}
wanted=" $* "
if [[ -n ${COPY:-} ]]; then
    copy=$COPY/sabotaged
    mkdir -p "$copy"
    rm -rf "$copy/Sources" "$copy/Tests"
    # The file that the last run left broken must look changed.
    broken_last=$(cat "$copy/broken" 2>/dev/null || true)
else
    copy=$(mktemp -d)
    trap 'rm -rf "$copy"' EXIT
fi
cp -Rp "$root/Package.swift" "$root/Sources" "$root/Tests" "$root/cluster" "$copy"
[[ -z ${broken_last:-} ]] || touch -c "$copy/$broken_last"

# For each group that was run, the highest seed that a sabotage needed.
declare -A last_seeds

fail() {
    echo "sabotage.sh: $*" >&2
    exit 1
}

build() {
    swift build --package-path "$copy" -c "$configuration" --product tocsin-simulator >"$copy/build.log" 2>&1 ||
        fail "the copy does not build: $(cat "$copy/build.log")"
}

# Arguments: the group, and the first and the last seed. It stops at the first seed that fails.
simulate() {
    local options=(--max-nodes 6)
    [[ $1 == engine ]] || options=(--paging)
    "$copy/.build/$configuration/tocsin-simulator" "${options[@]}" --first "$2" --seeds $(($3 - $2 + 1)) \
        >"$copy/run.log" 2>&1
}

# Arguments: a name, the rule, its file, the text to replace, its replacement, and the checkers that may report it.
sabotage() {
    local name=$1 rule=$2 file=Sources/$3 old=$4 new=$5 checkers=$6 source verdict="" seed=0
    source=$(<"$root/$file")
    [[ $source == *"$old"* ]] || fail "the patch for \"$rule\" no longer applies: $file lacks \"$old\""
    [[ ${source#*"$old"} != *"$old"* ]] || fail "the patch for \"$rule\" applies twice in $file"
    [[ $wanted == "  " || $wanted == *" $name "* || $wanted == *" $group "* ]] || return 0
    echo "$file" >"$copy/broken"
    printf '%s\n' "${source/"$old"/"$new"}" >"$copy/$file"
    build
    # Another checker may see the damage first, so the search goes on after its seed.
    until [[ $verdict =~ failed:\ ($checkers): ]]; do
        if ((seed >= seeds)) || simulate "$group" $((seed + 1)) "$seeds"; then
            fail "with \"$rule\" broken, $checkers reported nothing in $seeds seeds"
        fi
        verdict=$(grep -m 1 -E '^seed [0-9]+ (failed|trapped)' "$copy/run.log") || fail "$(cat "$copy/run.log")"
        read -r _ seed _ <<<"$verdict"
    done
    printf 'Broke %s.\n  %s\n' "$rule" "$verdict"
    cp "$root/$file" "$copy/$file"
    last_seeds[$group]=$((seed > ${last_seeds[$group]:-0} ? seed : ${last_seeds[$group]:-0}))
}

group=engine

sabotage merge "the merge rule, so that the last to arrive wins" \
    Engine/Store/RecordStore+Appending.swift \
    "\$0.version > newcomer.version" "\$0.position > newcomer.position" "convergence|feed"

sabotage early-reply "the flush before the reply, by replying early" \
    Engine/Replication/Replica/Replica+Writes.swift \
    "self[partition].durable.covers(dot) else" "self[partition].accepted.covers(dot) else" durability

sabotage no-flush "the flush before the reply, by committing without one" \
    Engine/Store/RecordStore+Appending.swift \
    "transaction(flushed: true)" "transaction(flushed: false)" durability

sabotage origin "the fresh origin, so that a node keeps one for life" \
    Engine/Replication/Replica/Replica.swift \
    "let origin = Origin(using: &random)" \
    "let origin = Origin(rawValue: name.description.utf8.reduce(0) { \$0 &* 256 &+ Int64(\$1) })" \
    "durability|feed"

group=paging

sabotage access "the end of a membership, so that it only makes a reader" \
    Domain/Topics/Sharing/Sharing.swift \
    "key.write(nil, at:" "key.write(StoredMembership(role: .reader, since: records.nextStamp()), at:" access

sabotage page "the limit of an answer, so that it also covers a higher priority" \
    Domain/Paging/Fold/KeyState+Events.swift \
    "priority <= answer.priority &&" "priority <= .max &&" page

sabotage quiet "the hold of an answer, so that any further message ends it" \
    Domain/Paging/Fold/KeyState+Messages.swift \
    "!isCovered(by: given)" "given.priority > 0" quiet

sabotage report "the report of a lost page, so that it is for nobody" \
    Domain/Paging/Incidents/IncidentRunner.swift \
    "order.called = responders.managers(of: topic.id)" "order.called = []" report

sabotage feed "the feed, so that it leaves out the ends of incidents" \
    Domain/Feed/SourcePage.swift \
    "guard let incident = row.incident else" "guard let incident = row.incident, incident.resolvedAt == nil else" feed

[[ -n ${last_seeds[*]:-} ]] || fail "no sabotage is called: $*"
build
for group in "${!last_seeds[@]}"; do
    simulate "$group" 1 "${last_seeds[$group]}" || fail "the same seeds fail with nothing broken: $(cat "$copy/run.log")"
done
echo "Each was caught, and the same seeds pass with nothing broken."
