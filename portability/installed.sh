#!/usr/bin/env bash
# Install the committed code outside the checkout, from a wheel and from a git URL, and use it.
set -euo pipefail
repo=$(realpath "$(dirname "$0")/..")
uv=$repo/.venv/bin/uv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$repo" clone
"$uv" build --quiet clone --out-dir dist  # by way of the source distribution
for source in "file://$(echo "$work"/dist/*.whl)" "git+file://$repo"; do
    echo "== $source"
    "$uv" venv --quiet --clear --python "$repo/.venv/bin/python" env
    "$uv" pip install --quiet --python env "facelatch[camera,pins,osdp] @ $source"
    if "$uv" pip freeze --quiet --python env |
        grep -iE '^(django|jax|onnx|scikit-learn|joblib|matplotlib|psycopg)=='; then
        echo "a door's install holds the trainer's or the hub's dependencies" >&2
        exit 1
    fi
    samples=$(env/bin/python -c 'from facelatch.demo import SAMPLES; print(SAMPLES)')
    rm -rf home
    env/bin/facelatch --home home enroll --each "$samples/enroll"
    env/bin/facelatch --home home identify --json "$samples/visits/member-2" |
        grep '"person": *"member-2"'
    "$uv" pip install --quiet --python env "facelatch[demo] @ $source"
    env/bin/facelatch demo | grep -E '^member-3 +GRANTED'
done
