#!/usr/bin/env bash
# Builds the simulator for long runs, and runs it with the given options. It has one thread, so its reference counts need
# not be atomic. The build has a folder of its own, since nothing else may be built with these flags.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
swift build -c release --product tocsin-simulator --scratch-path .build/simulator --static-swift-stdlib \
    -Xswiftc -assume-single-threaded -Xswiftc -enforce-exclusivity=unchecked
exec .build/simulator/release/tocsin-simulator "$@"
