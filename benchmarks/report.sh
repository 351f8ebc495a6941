#!/usr/bin/env bash
# Turns the lines of compare.sh, on standard input, into benchmarks/results.md and its chart.
set -euo pipefail
cd "$(dirname "$0")"

medians=$(jq --slurp --from-file report.jq)
ntfy=$(PATH=../.build/ntfy/bin:$PATH ntfy --help | grep -oE '^ntfy [0-9.]+')
../.build/python/bin/python plot.py results.svg <<<"$medians"
cat >results.md <<TEXT
# Tocsin beside ntfy and NATS

Written by \`make bench\`. [The benchmarks' page](README.md) has the method.

- Machine: $(nproc) cores of $(awk -F ': ' '/^model name/ { print $2; exit }' /proc/cpuinfo), $(awk '/^MemTotal/ { printf "%.0f", $2 / 1048576 }' /proc/meminfo) GiB, $(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)
- Versions: Tocsin built with $(swift --version 2>&1 | grep -oE 'Swift version [0-9.]+' | sed 's/ version//'), $ntfy, $(PATH=$PATH:/usr/sbin nats-server --version | tr -d :)
- Rounds: $(jq 'map(.runs) | min' <<<"$medians")

![The medians as bar charts](results.svg)

$(jq --raw-output --from-file table.jq <<<"$medians")
TEXT
cat results.md
