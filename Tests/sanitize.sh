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
readonly folder=$PWD/.build/$SANITIZER process_tests='TocsinEndToEndTests|TocsinDrillTests'
rm -rf "$folder/reports"
mkdir -p "$folder/reports"

# Swift's runtime keeps its metadata for good, which would count as leaks.
clang -c -fPIC -x c -o "$folder/options.o" - <<C
const char *__asan_default_options(void) { return "log_path=$folder/reports/asan:detect_leaks=0"; }
const char *__tsan_default_options(void) { return "log_path=$folder/reports/tsan:exitcode=0"; }
C

# An empty library stands in front of jemalloc, whose memory the sanitizer's allocator cannot free.
clang -shared -x c -o "$folder/libjemalloc.so.2" /dev/null

run() {
    swift test --scratch-path "$folder/build" --sanitize "$SANITIZER" -Xlinker "$folder/options.o" \
        -Xlinker -rpath -Xlinker "$folder" "$@"
}

status=0
if (($# > 1)); then
    run "${@:2}" || status=1
else
    run --skip "$process_tests" || status=1
    run --skip-build --filter "$process_tests" || status=1
fi
if grep -rh '^SUMMARY' "$folder/reports" | sort | uniq -c | grep .; then status=1; fi
exit "$status"
