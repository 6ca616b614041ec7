#!/usr/bin/env bash
# Run the shipped encoder in tflite-runtime 2.14, which needs NumPy 1 and Python 3.11 or older.
set -euo pipefail
repo=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$repo/.venv/bin/python" - <<'END'
import numpy as np
from facelatch.features.lndp import describe_patches
from facelatch.model import Model

model = Model.load()
counts = describe_patches(model.reference.depth_mm + model.reference.modes_mm[0])
np.savez("case.npz", *counts, codes=model.shape.encoder.encode(counts))
END
"$repo/.venv/bin/uv" venv --quiet --python "${1:-$repo/.venv/bin/python}" env
"$repo/.venv/bin/uv" pip install --quiet --python env tflite-runtime==2.14.0 'numpy<2'
env/bin/python - "$repo/models/encoder.tflite" <<'END'
import sys
import numpy as np
from tflite_runtime.interpreter import Interpreter

case, interpreter = np.load("case.npz"), Interpreter(sys.argv[1])
interpreter.allocate_tensors()
for number, tensor in enumerate(interpreter.get_input_details()):
    interpreter.set_tensor(tensor["index"], case[f"arr_{number}"].astype(np.float32))
interpreter.invoke()
apart = np.abs(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]) - case["codes"])
print(f"{apart.size:,} codes differ from onnxruntime's by {apart.max():.1e} at most")
sys.exit(not apart.max() < 1e-4)
END
