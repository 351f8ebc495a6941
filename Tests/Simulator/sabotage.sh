#!/usr/bin/env bash
# Shows that the simulator can fail. In a temporary copy of the tree it breaks one rule at a time, and expects the
# simulator to report a broken promise within SEEDS seeds (default 200).
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
seeds=${SEEDS:-200}
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$root/Package.swift" "$root/Sources" "$root/Tests" "$copy"

fail() {
    echo "sabotage.sh: $*" >&2
    exit 1
}

simulate() {
    swift build --package-path "$copy" -c release --product tocsin-simulator >"$copy/build.log" 2>&1 ||
        fail "the copy does not build: $(cat "$copy/build.log")"
    "$copy/.build/release/tocsin-simulator" --seeds "$1" --max-nodes 6 --max-failures "$2" >"$copy/run.log" 2>&1
}

# Arguments: the rule, its file, the text to replace, its replacement, and the checkers that may report it.
sabotage() {
    local rule=$1 file=Sources/$2 old=$3 new=$4 checkers=$5 source verdict
    source=$(<"$root/$file")
    [[ $source == *"$old"* ]] || fail "the patch for \"$rule\" no longer applies: $file lacks \"$old\""
    [[ ${source#*"$old"} != *"$old"* ]] || fail "the patch for \"$rule\" applies twice in $file"
    printf '%s\n' "${source/"$old"/"$new"}" >"$copy/$file"
    if simulate "$seeds" 10; then fail "$seeds seeds passed with \"$rule\" broken"; fi
    verdict=$(grep -m 1 -E "^seed [0-9]+ failed: ($checkers):" "$copy/run.log") ||
        fail "with \"$rule\" broken, the simulator failed for another reason: $(cat "$copy/run.log")"
    printf 'Broke %s.\n  %s\n' "$rule" "$verdict"
    cp "$root/$file" "$copy/$file"
    verdict=${verdict#seed }
    last_seed=$((${verdict%% *} > last_seed ? ${verdict%% *} : last_seed))
}

last_seed=1

sabotage "the merge rule, so that the last to arrive wins" Engine/Store/RecordStore+Appending.swift \
    "\$0.version > newcomer.version" "\$0.position > newcomer.position" "convergence|feed"

sabotage "the flush before the reply, by replying early" Engine/Replication/Replica/Replica+Writes.swift \
    "self[partition].durable.covers(dot) else" "self[partition].accepted.covers(dot) else" durability

sabotage "the flush before the reply, by committing without one" Engine/Store/RecordStore+Appending.swift \
    "transaction(flushed: true)" "transaction(flushed: false)" durability

sabotage "the fresh origin, so that a node keeps one for life" Engine/Replication/Replica/Replica.swift \
    "let origin = Origin(using: &random)" \
    "let origin = Origin(rawValue: name.description.utf8.reduce(0) { \$0 &* 256 &+ Int64(\$1) })" \
    "durability|feed"

simulate "$last_seed" 1 || fail "the same seeds fail with nothing broken: $(cat "$copy/run.log")"
echo "Each was caught, and the same seeds pass with nothing broken."
