#!/usr/bin/env bash
# Makes the Python environment of the stand-ins, the browser tests, the plots and the linters, unless it is up to date.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly environment=.build/python
readonly requirements=Tests/StandIns/requirements.txt

cmp --silent "$requirements" "$environment/requirements.txt" && exit 0

# The package python3-venv serves the system's Python, which need not be the first on the PATH.
python=/usr/bin/python3
[[ -x $python ]] || python=python3
echo "Making $environment"
"$python" -m venv --clear "$environment"
"$environment/bin/pip" install --quiet --disable-pip-version-check --use-pep517 --requirement "$requirements"
cp "$requirements" "$environment/requirements.txt"
