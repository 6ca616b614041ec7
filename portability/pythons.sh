#!/usr/bin/env bash
# The door's tests on other Pythons: portability/pythons.sh python3.10 python3.12
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for python in "$@"; do
    echo "== $("$python" --version)"
    rm -rf "$work/env"
    UV_PROJECT_ENVIRONMENT=$work/env .venv/bin/uv sync --quiet --frozen --all-extras --python "$python"
    ln -s "$PWD/.venv/networks" "$work/env/networks"  # as `make test` left them
    "$work/env/bin/pytest" -q tests/capture tests/door tests/recognition tests/runtime
done
