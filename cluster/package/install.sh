#!/usr/bin/env bash
# Puts the binary, its completions and its documents under a prefix.
#
#   cluster/package/install.sh BINARY PREFIX
set -euo pipefail
umask 022

readonly binary=${1:?usage: $0 BINARY PREFIX} prefix=${2:?usage: $0 BINARY PREFIX}
root=$(dirname "$0")/../..

put() {
    mkdir -p "$(dirname "$prefix/$1")"
    cat >"$prefix/$1"
}

install -D --strip "$binary" "$prefix/bin/tocsin"
"$binary" completion bash | put share/bash-completion/completions/tocsin
"$binary" completion fish | put share/fish/vendor_completions.d/tocsin.fish
# zsh takes the file as the body of the function, whose first call must complete too.
printf '#compdef tocsin\n%s\n_tocsin "$@"\n' "$("$binary" completion zsh)" | put share/zsh/site-functions/_tocsin

install -D -m 644 -t "$prefix/share/doc/tocsin" "$root"/{LICENSE,NOTICE,README.md}
install -D -m 644 -t "$prefix/share/doc/tocsin/docs" "$root"/docs/*.md
install -D -m 644 -t "$prefix/share/doc/tocsin/examples" "$root"/cluster/package/tocsin.yml
# systemd finds a bare name in /usr/local/bin and /usr/bin.
sed 's|=/usr/bin/|=|' "$root/cluster/package/tocsin.service" | put share/doc/tocsin/examples/tocsin.service
# The Swift runtime has ICU inside, whose terms ask for its notice.
for notice in /usr/share/doc/libicu[0-9]*/copyright; do
    [[ ! -f $notice ]] || put share/doc/tocsin/LICENSE.icu <"$notice"
done
