#!/usr/bin/env bash
# Builds the simulator for long runs, and runs it with the given options. It has one thread, so its reference counts need
# not be atomic. The build has a folder of its own, since nothing else may be built with these flags.
set -euo pipefail

if [[ " $* " == *" --paging "* ]]; then
    echo "run.sh: --paging needs more than one thread. Use: swift run -c release tocsin-simulator $*" >&2
    exit 2
fi

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
swift build -c release --product tocsin-simulator --scratch-path .build/simulator --static-swift-stdlib \
    -Xswiftc -assume-single-threaded -Xswiftc -enforce-exclusivity=unchecked
exec .build/simulator/release/tocsin-simulator "$@"
