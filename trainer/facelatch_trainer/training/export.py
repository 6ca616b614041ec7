"""Write a model as the door reads it."""

import hashlib
import io
from pathlib import Path

import numpy as np

from facelatch.model import (
    ARRAYS,
    CALIBRATION,
    ENCODER,
    FORMAT,
    LITE_ENCODER,
    MANIFEST,
    MENDER,
    SAME_HEAD,
    Manifest,
    Model,
)
from facelatch_trainer.training.tflite import to_tflite


def export(model: Model, folder: Path) -> None:
    """The manifest comes last, so an export that is cut short is refused, not half used."""
    arrays, graph = io.BytesIO(), model.shape.encoder.graph
    np.savez_compressed(arrays, allow_pickle=False, **model.to_arrays())
    files = {
        ENCODER: graph,
        LITE_ENCODER: to_tflite(graph),
        ARRAYS: arrays.getvalue(),
        CALIBRATION: model.calibration.model_dump_json(indent=2).encode() + b"\n",
        MENDER: model.reference.mender.graph,
        SAME_HEAD: model.same_head.network.graph,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = Manifest(format=FORMAT, sha256=checksums)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")
