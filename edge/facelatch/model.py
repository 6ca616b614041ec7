"""The trained model on disk: ONNX, TFLite, NumPy and JSON files under a manifest of checksums."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from facelatch.errors import FacelatchError
from facelatch.face.face import Face
from facelatch.face.reference import Reference
from facelatch.face.view import View
from facelatch.features.encoder import LiteEncoder, OnnxEncoder, Runtime, RuntimeMissing
from facelatch.features.gradients import PictureCoder
from facelatch.features.signature import Describer
from facelatch.matching.calibration import Calibration
from facelatch.matching.elm import HiddenLayer

FORMAT = 1
MAX_BYTES = 10_000_000
SHIPPED = Path(__file__).with_name("shipped_model")
MANIFEST = "manifest.json"
ENCODER, LITE_ENCODER = "encoder.onnx", "encoder.tflite"
ARRAYS, CALIBRATION = "arrays.npz", "calibration.json"
FILES = (ENCODER, LITE_ENCODER, ARRAYS, CALIBRATION)


class ModelError(FacelatchError):
    """A model is missing, damaged or of another format."""


class Manifest(BaseModel):
    format: int
    sha256: dict[str, str]


@dataclass(frozen=True, eq=False)
class Model:
    """Knows no enrolled person."""

    id: str
    describer: Describer
    hidden: HiddenLayer
    calibration: Calibration

    @property
    def reference(self) -> Reference:
        return self.describer.reference

    @classmethod
    def load(cls, folder: Path | None = None, runtime: Runtime | None = None) -> "Model":
        folder = folder or SHIPPED
        try:
            return cls._parse(_read_checked(folder), runtime or Runtime())
        except ModelError as error:
            raise ModelError(f"the model in {folder} cannot be used: {error}") from None

    @classmethod
    def _parse(cls, files: dict[str, bytes], runtime: Runtime) -> "Model":
        # The TFLite file is the same encoder over again.
        digest = hashlib.sha256(files[ENCODER] + files[ARRAYS] + files[CALIBRATION]).hexdigest()
        try:
            with np.load(io.BytesIO(files[ARRAYS]), allow_pickle=False) as packed:
                if sum(entry.file_size for entry in packed.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"{ARRAYS} unpacks to more than {MAX_BYTES:,} bytes")
                arrays = {name: np.asarray_chkfinite(packed[name], np.float32) for name in packed}
            reference = Reference(arrays["depth_mm"], arrays["modes_mm"], arrays["steadiness"])
            coder = PictureCoder(arrays["picture_mean"], arrays["picture_whitening"])
            encoder = (
                LiteEncoder(files[LITE_ENCODER])
                if runtime.name == "litert"
                else OnnxEncoder(files[ENCODER], runtime.providers)
            )
            describer = Describer(reference, encoder, arrays["centre"], arrays["metric"], coder)
            hidden = HiddenLayer(arrays["hidden_weights"], arrays["hidden_biases"])
            calibration = Calibration.model_validate_json(files[CALIBRATION])
            # Parts that do not fit each other should fail here, not at someone's visit.
            flat = np.ones_like(reference.depth_mm)
            trial = View(reference.depth_mm, flat, flat, "infrared", 0, 0, 0)
            hidden(describer.describe(Face(trial, trial, 0, 0)).shape)
        except RuntimeMissing:
            raise
        except Exception as error:  # onnxruntime's errors have no narrower root
            cause = " ".join(str(error).split())[:200]
            raise ModelError(f"its files match the manifest but make no model ({cause})") from None
        return cls(digest[:12], describer, hidden, calibration)


def _read_checked(folder: Path) -> dict[str, bytes]:
    try:
        manifest = Manifest.model_validate(json.loads(_read(folder / MANIFEST)))
    except (ValidationError, ValueError, RecursionError):
        raise ModelError(f"{MANIFEST} is damaged") from None
    if manifest.format != FORMAT:
        raise ModelError(f"it has format {manifest.format}, and this Facelatch reads {FORMAT}")
    files = {name: _read(folder / name) for name in FILES}
    for name, data in files.items():
        if hashlib.sha256(data).hexdigest() != manifest.sha256.get(name):
            raise ModelError(f"{name} is damaged (its checksum is wrong): copy the model again")
    return files


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ModelError(f"{path.name}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ModelError(f"{path.name} is larger than {MAX_BYTES:,} bytes")
    return data
