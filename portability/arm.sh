#!/usr/bin/env bash
# Enrol and identify on an emulated Raspberry Pi 4, and compare the verdicts with this machine's.
# Needs qemu-user-static and mmdebstrap.   portability/arm.sh [FOLDER with enroll/ and visits/]
set -euo pipefail
repo=$(realpath "$(dirname "$0")/..")
captures=$(realpath "${1:-$repo/edge/facelatch/demo/samples}")
bin=$repo/.venv/bin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$bin/uv" export --quiet --project "$repo" --frozen --no-dev --no-emit-project \
    --extra camera --extra pins --extra osdp --output-file door.txt
# Raspberry Pi OS Trixie or Ubuntu 24.04; Raspberry Pi OS Bookworm; JetPack 6.
for board in 3.12:2_39 3.10:2_36 3.10:2_35; do
    "$bin/uv" pip install --quiet --dry-run --target none --only-binary :all: -r door.txt \
        --python "$bin/python" --python-version "${board%:*}" \
        --python-platform "aarch64-manylinux_${board#*:}"
    echo "Python ${board%:*}, glibc ${board#*:}: every dependency has an aarch64 wheel"
done

mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,libstdc++6 \
    bookworm root
"$bin/uv" export --quiet --project "$repo" --frozen --no-dev --no-emit-project --output-file core.txt
"$bin/uv" pip install --quiet --target packages --only-binary :all: -r core.txt \
    --python "$bin/python" --python-version 3.11 --python-platform aarch64-manylinux_2_36
# onnxruntime reads this, and crashes on another processor's.
mkdir -p root/proc
printf 'processor\t: 0\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41
CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n' >root/proc/cpuinfo

on_arm() {
    PYTHONPATH=$repo/edge:$work/packages NUMBA_CACHE_DIR=$work/numba \
        qemu-aarch64-static -cpu cortex-a72 -L root root/usr/bin/python3.11 \
        -c 'from facelatch.cli.main import main; main()' "$@"
}
for run in on_arm "$bin/facelatch"; do
    name=$(basename "$run")
    "$run" --home "$name" enroll --each "$captures/enroll"
    "$run" --home "$name" identify --json "$captures"/visits/* >"$name.jsonl"
done

"$bin/python" - <<'END'
import json, sys

arm, here = ([json.loads(line) for line in open(f"{name}.jsonl")] for name in ("on_arm", "facelatch"))
pairs = list(zip(arm, here, strict=True))
same = sum(all(a[key] == b[key] for key in ("outcome", "person", "reason")) for a, b in pairs)
apart = max(abs((a["score"] or 0) - (b["score"] or 0)) for a, b in pairs)
print(f"{same} of {len(pairs)} verdicts are the same; scores differ by {apart:.4f} at most")
sys.exit(same != len(pairs))
END
