"""The trained model on disk: ONNX, TFLite, NumPy and JSON files under a manifest of checksums."""

import hashlib
import io
import json
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from facelatch.arrays import Array
from facelatch.channels.channel import Channel
from facelatch.channels.gradient_maps import GradientChannel
from facelatch.channels.network import NetworkChannel
from facelatch.channels.shape import ShapeChannel, Variation
from facelatch.errors import FacelatchError
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import mend
from facelatch.face.find import Finder
from facelatch.face.landmarks import LandmarkDetector
from facelatch.face.perceptron import Perceptron
from facelatch.face.propose import Proposer
from facelatch.face.reference import Reference
from facelatch.face.same_head import SameHead
from facelatch.face.view import View
from facelatch.features.encoder import LiteEncoder, OnnxEncoder, Runtime
from facelatch.features.gradients import PictureCoder
from facelatch.matching.calibration import Calibration
from facelatch.matching.elm import HiddenLayer
from facelatch.matching.probe import Probe
from facelatch.matching.released_calibrations import Calibration1, Calibration2
from facelatch.matching.scorer import Scorer
from facelatch.matching.template import Template, view_record
from facelatch.networks import Networks
from facelatch.onnx_graph import OnnxGraph, RuntimeMissing
from facelatch.tracking.one_head import OneHeadTest
from facelatch.tracking.track import Track

FORMAT = 3
MAX_BYTES = 10_000_000
SHIPPED = Path(__file__).with_name("shipped_model")
MANIFEST = "manifest.json"
ENCODER, LITE_ENCODER = "encoder.onnx", "encoder.tflite"
ARRAYS, CALIBRATION = "arrays.npz", "calibration.json"
MENDER, SAME_HEAD = "mender.onnx", "same_head.onnx"
FILES = (ENCODER, LITE_ENCODER, ARRAYS, CALIBRATION, MENDER, SAME_HEAD)
SINCE_FORMAT_3 = (MENDER, SAME_HEAD)
_CODER_PARTS = ("mean", "axes", "whitening")


class ModelError(FacelatchError):
    """A model is missing, damaged or of another format."""


class Manifest(BaseModel):
    format: int
    sha256: dict[str, str]


@dataclass(frozen=True, eq=False)
class Model:
    """Knows no enrolled person. `network` is there once the pretrained networks are."""

    id: str
    finder: Finder
    same_head: SameHead
    shape: ShapeChannel
    gradients: GradientChannel
    hidden: HiddenLayer
    calibration: Calibration
    network: NetworkChannel | None = None

    @classmethod
    def load(cls, folder: Path | str | None = None, runtime: Runtime | None = None) -> "Model":
        """By default, the shipped one."""
        folder = Path(folder or SHIPPED)
        try:
            return _parse(*_read_checked(folder), runtime or Runtime())
        except ModelError as error:
            raise ModelError(f"the model in {folder} cannot be used: {error}") from None

    def with_networks(self, networks: Networks | None) -> "Model":
        """A model that has no threshold for SFace takes YuNet alone."""
        if networks is None:
            return self
        finder = replace(self.finder, landmarks=LandmarkDetector(networks.yunet))
        calibrated = NetworkChannel.name in self.calibration.strangers
        network = NetworkChannel(networks.sface) if calibrated else None
        return replace(self, finder=finder, network=network)

    @property
    def reference(self) -> Reference:
        return self.shape.reference

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The shape first, and the dearest last."""
        return (self.shape, self.gradients, *([self.network] if self.network else []))

    def scorer(self) -> Scorer:
        return Scorer(self.reference, self.channels, self.calibration)

    def track(self) -> Track:
        return Track(self.finder, self.one_head_test(quick=True))

    def one_head_test(self, quick: bool) -> OneHeadTest:
        """A visit cannot wait for the network."""
        return OneHeadTest(self.same_head, self.scorer().quick() if quick else self.scorer())

    def unpack(self, template: bytes) -> Template:
        return Template.from_bytes(template, self._view_record)

    def to_arrays(self) -> dict[str, Array]:
        reference, finder, coder = self.reference, self.finder, self.gradients.coder
        variation = self.shape.variation
        assert variation, "a model of an earlier format stays in its own files"
        arrays = {
            "depth_mm": reference.depth_mm,
            "modes_mm": reference.modes_mm,
            "steadiness": reference.steadiness,
            **{f"picture_{name}": getattr(coder, name) for name in _CODER_PARTS},
            "centre": self.shape.centre,
            "metric": self.shape.metric,
            "hidden_weights": self.hidden.weights,
            "hidden_biases": self.hidden.biases,
            **{name: np.asarray(part, np.float32) for name, part in asdict(variation).items()},
        }
        if finder.reference is not reference:  # borrowed from the shipped model
            return arrays
        return arrays | {
            **finder.proposer.detector.to_arrays("detector"),
            **finder.proposer.locator.to_arrays("locator"),
            **finder.verifier.to_arrays("verifier"),
        }

    @cached_property
    def _view_record(self) -> np.dtype[np.void]:
        return view_record(self.channels)


def _parse(version: int, files: dict[str, bytes], runtime: Runtime) -> Model:
    # The TFLite file is the same encoder over again.
    digest = hashlib.sha256(b"".join(files[name] for name in files if name != LITE_ENCODER))
    try:
        arrays = _read_arrays(files[ARRAYS])
        # Only the simulator can teach a finder, so a model may leave that to the shipped one.
        shipped = None if "verifier_0" in arrays else Model.load(runtime=runtime)
        if shipped and version < FORMAT:
            arrays |= {k: v for k, v in shipped.to_arrays().items() if k.startswith("picture_")}
            mender, same_head = shipped.reference.mender, shipped.same_head.network
            stored = (Calibration1, Calibration2)[version - 1].model_validate_json
            calibration, variation = stored(files[CALIBRATION]).upgraded(shipped.calibration), None
        else:
            mender, same_head = OnnxGraph(files[MENDER]), OnnxGraph(files[SAME_HEAD])
            calibration = Calibration.model_validate_json(files[CALIBRATION])
            middle, whitening, signal, noise, unusual = (arrays[f.name] for f in fields(Variation))
            variation = Variation(middle, whitening, signal, float(noise), float(unusual))
        reference = Reference(arrays["depth_mm"], arrays["modes_mm"], arrays["steadiness"], mender)
        encoder = (
            LiteEncoder(files[LITE_ENCODER])
            if runtime.name == "litert"
            else OnnxEncoder(files[ENCODER], runtime.providers)
        )
        model = Model(
            digest.hexdigest()[:12],
            shipped.finder if shipped else _finder(arrays, reference),
            SameHead(reference, same_head),
            ShapeChannel(reference, encoder, arrays["centre"], arrays["metric"], variation),
            GradientChannel(PictureCoder(*(arrays[f"picture_{n}"] for n in _CODER_PARTS))),
            HiddenLayer(arrays["hidden_weights"], arrays["hidden_biases"]),
            calibration,
        )
        _try_out(model)
    except RuntimeMissing:
        raise
    except Exception as error:  # onnxruntime's errors have no narrower root
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"its files match the manifest but make no model ({cause})") from None
    return model


def _finder(arrays: dict[str, Array], reference: Reference) -> Finder:
    detector, locator, verifier = (
        Perceptron.from_arrays(arrays, name) for name in ("detector", "locator", "verifier")
    )
    return Finder(reference, Proposer(detector, locator), verifier)


def _try_out(model: Model) -> None:
    """Parts that do not fit each other should fail here, not at someone's visit."""
    flat = np.ones_like(model.reference.depth_mm)
    view = View(model.reference.depth_mm, flat, flat, "infrared", 0, 0, 0)
    probe = Probe.of(mend(view, model.reference))
    model.hidden(probe.features(model.shape))
    model.scorer().score(probe, Template.of(Enrolment((view,)), model.reference, model.channels))
    model.same_head.log_odds_of_two(*[model.same_head.glimpse(view)] * 2)
    model.finder.check()


def _read_arrays(data: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(data), allow_pickle=False) as packed:
        if sum(entry.file_size for entry in packed.zip.infolist()) > MAX_BYTES:
            raise ValueError(f"{ARRAYS} unpacks to more than {MAX_BYTES:,} bytes")
        return {name: np.asarray_chkfinite(packed[name], np.float32) for name in packed}


def _read_checked(folder: Path) -> tuple[int, dict[str, bytes]]:
    try:
        manifest = Manifest.model_validate(json.loads(_read(folder / MANIFEST)))
    except (ValidationError, ValueError, RecursionError):
        raise ModelError(f"{MANIFEST} is damaged") from None
    if not 1 <= manifest.format <= FORMAT:
        raise ModelError(f"it has format {manifest.format}, and this Facelatch reads 1 to {FORMAT}")
    names = (name for name in FILES if manifest.format >= 3 or name not in SINCE_FORMAT_3)
    files = {name: _read(folder / name) for name in names}
    for name, data in files.items():
        if hashlib.sha256(data).hexdigest() != manifest.sha256.get(name):
            raise ModelError(f"{name} is damaged (its checksum is wrong): copy the model again")
    return manifest.format, files


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ModelError(f"{path.name}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ModelError(f"{path.name} is larger than {MAX_BYTES:,} bytes")
    return data
