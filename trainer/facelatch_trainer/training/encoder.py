"""One small autoencoder for each scale and normal component, the patch weights, and their graph."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.random import Generator
from onnx import GraphProto, TensorProto, helper, numpy_helper

from facelatch.arrays import Array, unit
from facelatch.features.lndp import BINS, DIRECTIONS, SCALES, describe_patches
from facelatch_trainer.training.autoencoder import learn_encoder
from facelatch_trainer.work import shown

CODE_LENGTH = 24
_LOOPS = 4
_PEOPLE = 200
# onnxruntime is slower to take up new versions than onnx is to write them.
_IR_VERSION, _OPSET = 8, 17


@dataclass(frozen=True, eq=False)
class ScaleEncoder:
    """code = sin(√counts @ weights + biases) · patch_weights, for counts (3, patches, bins)."""

    weights: Array
    biases: Array
    patch_weights: Array


def learn_encoders(people: Iterable[Array], rng: Generator) -> list[ScaleEncoder]:
    """From each person's depth maps, of which the first plays the enrolment."""
    chosen = [maps[[0, *range(1, len(maps))[-3:]]] for maps in islice(people, _PEOPLE)]
    owners = np.repeat(np.arange(len(chosen)), list(map(len, chosen)))
    described = [describe_patches(depth_mm) for maps in chosen for depth_mm in maps]
    encoders = []
    for index, scale in enumerate(shown(SCALES, "Learning the autoencoders")):
        gain = np.float32(DIRECTIONS * scale.patch[0] * scale.patch[1]) ** -0.5
        roots = np.sqrt(np.stack([face[index] for face in described]), dtype=np.float32) * gain
        mean = roots.mean(axis=0)
        roots -= mean
        by_component = (roots[:, k].reshape(-1, DIRECTIONS * BINS) for k in range(3))
        weights = np.stack([learn_encoder(x, CODE_LENGTH, rng, _LOOPS) for x in by_component])
        patch_weights = _patch_weights(np.sin(roots @ weights), owners)
        encoders.append(ScaleEncoder(weights * gain, -mean @ weights, patch_weights))
    return encoders


def _patch_weights(codes: Array, owners: Array) -> Array:
    """How well each patch alone identifies people, from codes (faces, 3, patches, length)."""
    enrolled = np.r_[True, np.diff(owners) > 0]
    patches = unit(codes.transpose(2, 0, 1, 3).reshape(codes.shape[2], len(codes), -1))
    named = (patches[:, ~enrolled] @ patches[:, enrolled].transpose(0, 2, 1)).argmax(axis=2)
    rank_1 = (named == owners[~enrolled]).mean(axis=1) + 0.02
    return np.asarray(np.sqrt(rank_1 / rank_1.mean())[:, None], np.float32)


def to_onnx(encoders: Sequence[ScaleEncoder]) -> bytes:
    nodes, inputs = [], []
    constants = [numpy_helper.from_array(np.array([-1]), "flat")]
    for n, encoder in enumerate(encoders):
        shape = (*encoder.biases.shape[:2], DIRECTIONS * BINS)
        inputs.append(helper.make_tensor_value_info(f"counts{n}", TensorProto.UINT16, shape))
        constants += [numpy_helper.from_array(v, f"{k}{n}") for k, v in vars(encoder).items()]
        nodes += [
            helper.make_node("Cast", [f"counts{n}"], [f"floats{n}"], to=TensorProto.FLOAT),
            helper.make_node("Sqrt", [f"floats{n}"], [f"roots{n}"]),
            helper.make_node("MatMul", [f"roots{n}", f"weights{n}"], [f"sums{n}"]),
            helper.make_node("Add", [f"sums{n}", f"biases{n}"], [f"centred{n}"]),
            helper.make_node("Sin", [f"centred{n}"], [f"plain{n}"]),
            helper.make_node("Mul", [f"plain{n}", f"patch_weights{n}"], [f"weighted{n}"]),
            helper.make_node("Reshape", [f"weighted{n}", "flat"], [f"codes{n}"]),
        ]
    parts = [f"codes{n}" for n in range(len(encoders))]
    nodes.append(helper.make_node("Concat", parts, ["codes"], axis=0))
    length = sum(encoder.biases.size for encoder in encoders)
    output = helper.make_tensor_value_info("codes", TensorProto.FLOAT, [length])
    return serialised(helper.make_graph(nodes, "lndp_encoder", inputs, [output], constants))


def serialised(graph: GraphProto) -> bytes:
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=opsets)
    return bytes(model.SerializeToString())
