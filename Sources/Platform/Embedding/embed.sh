#!/bin/sh
# Writes the files under FOLDER as Swift source.
#   embed.sh FOLDER OUTPUT
set -eu
cd "$1"
{
    echo 'let embeddedFiles: [(path: String, base64: String)] = ['
    find . -type f ! -name '.*' ! -name '*~' | LC_ALL=C sort | while read -r path; do
        printf '    ("%s", "%s"),\n' "${path#./}" "$(base64 <"$path" | tr -d '\n')"
    done
    echo ']'
} >"$2"
