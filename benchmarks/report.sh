#!/usr/bin/env bash
# Turns lines of compare.sh into benchmarks/results.md and its chart, and fills in the figures of both READMEs.
# Usage: benchmarks/report.sh [FILE]...   The files may be of several invocations. Without any, it reads standard input.
set -euo pipefail

here=$(dirname "$0")
PATH=$here/../.build/python/bin:$here/../.build/ntfy/bin:$PATH:/usr/sbin
parts=$(jq --slurp --slurpfile known "$here/comparisons.json" --from-file "$here/report.jq" "$@")

part() { jq --raw-output ".$1" <<<"$parts"; }
version() { "$@" 2>&1 | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p; }

# Replaces what stands between the lines <!-- NAME --> and <!-- end -->.
fill_in() { # FILE NAME TEXT
    local page
    page=$(text=$3 awk -v start="<!-- $2 -->" '
        $0 == "<!-- end -->" { is_inside = 0 }
        !is_inside { print }
        $0 == start { print "\n" ENVIRON["text"] "\n"; is_inside = 1 }' "$1")
    echo "$page" >"$1"
}

processor=$(awk -F ': ' '/^model name/ { print $2; exit }' /proc/cpuinfo)
memory=$(awk '/^MemTotal/ { printf "%.0f", $2 / 1048576 }' /proc/meminfo)
machine="$(nproc) cores of $processor, $memory GiB, $(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)"
nchan=$(version dpkg-query --show libnginx-mod-nchan)

part medians | python3 "$here/plot.py" "$here/results.svg"
cat >"$here/results.md" <<TEXT
# Tocsin beside its peers

Written by \`make bench\`. [The benchmarks' page](README.md#method) has the method.

- Machine: $machine
- Tocsin is built with Swift $(version swift --version). The peers are ntfy $(ntfy --help | grep -oP '^ntfy \K[0-9.]+'), NATS $(version nats-server --version), Redis $(version redis-server --version) and Nchan $nchan.

## Ratios

Each is the median of the ratios within rounds. For latency and memory, less is better.

$(part ratios)

## Runs

![The medians as bar charts](results.svg)

CPU time is for each message, delivery, push or point, and that of several nodes is added up.

$(part runs)
TEXT
fill_in "$here/README.md" summary "On $machine:"$'\n\n'"$(part summary)"
fill_in "$here/README.md" estimate "$(part estimate)"
fill_in "$here/../README.md" headlines "$(part headlines)"
cat "$here/results.md"
