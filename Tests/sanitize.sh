#!/usr/bin/env bash
# Runs the Swift tests, and the nodes that they start, under a sanitizer.
#
#   Tests/sanitize.sh address|thread [FLAGS OF swift test]
#
# Tests start nodes with an empty environment and often kill them, so the options are linked in, and every process
# writes its reports to .build/SANITIZER/reports.
set -euo pipefail
cd "$(dirname "$0")/.."

export SANITIZER=${1:?usage: $0 address|thread}
readonly folder=$PWD/.build/$SANITIZER
rm -rf "$folder/reports"
mkdir -p "$folder/reports"

clang -c -fPIC -Wall -Werror -D_GNU_SOURCE -DREPORTS="\"$folder/reports\"" -fsanitize="$SANITIZER" \
    -o "$folder/sanitize.o" Tests/sanitize.c
# An empty library stands in front of jemalloc, whose memory the sanitizer's allocator cannot free.
clang -shared -x c -o "$folder/libjemalloc.so.2" /dev/null

run() {
    swift test --scratch-path "$folder/build" --sanitize "$SANITIZER" -Xlinker "$folder/sanitize.o" \
        -Xlinker -rpath -Xlinker "$folder" "$@"
}

status=0
if (($# > 1)); then
    run "${@:2}" || status=1
else
    run --skip 'TocsinEndToEndTests|TocsinDrillTests' || status=1
    run --skip-build --filter TocsinEndToEndTests || status=1
    # Side by side and this slow, the drills' nodes would take each other for dead.
    run --skip-build --filter TocsinDrillTests --no-parallel || status=1
fi
if grep -rh '^SUMMARY' "$folder/reports" | sort | uniq -c | grep .; then status=1; fi
exit "$status"
