#!/usr/bin/env bash
# The tests on the lowest version of each dependency that pyproject.toml allows:
#   portability/lowest.sh [PYTHON [PYTEST_ARGUMENT...]]
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

uv=.venv/bin/uv
$uv venv --quiet --python "${1:-.venv/bin/python}" "$work/env"
export VIRTUAL_ENV=$work/env
$uv pip compile --quiet --all-extras --resolution lowest-direct pyproject.toml -o "$work/lowest.txt"
$uv pip install --quiet -r "$work/lowest.txt" --group dev --editable .
ln -s "$PWD/.venv/networks" "$work/env/networks"
# Older pydantic writes the same schemas in other words.
"$work/env/bin/pytest" -q -k "not published_schemas" "${@:2}"
