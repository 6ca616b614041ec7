"""The ELM autoencoder with the patch weights, run by onnxruntime or by LiteRT."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from facelatch.arrays import Array
from facelatch.onnx_graph import CPU, OnnxGraph, RuntimeMissing


@dataclass(frozen=True)
class Runtime:
    """`providers` are onnxruntime's, in order of preference."""

    name: Literal["onnxruntime", "litert"] = "onnxruntime"
    providers: tuple[str, ...] = CPU


class Encoder(Protocol):
    @property
    def graph(self) -> bytes: ...

    def encode(self, histograms: list[Array]) -> Array:
        """One array of LNDP histograms a scale in; every patch's weighted code out."""


class OnnxEncoder(OnnxGraph):
    def encode(self, histograms: list[Array]) -> Array:
        return self.run(*histograms)[0]


class LiteEncoder:
    def __init__(self, graph: bytes) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter, OpResolverType
        except ImportError:
            raise RuntimeMissing("recognition.runtime: LiteRT needs the `litert` extra") from None
        self.graph = graph
        # The default delegate announces itself on stderr.
        plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self._interpreter = Interpreter(
            model_content=graph, num_threads=1, experimental_op_resolver_type=plain
        )
        self._interpreter.allocate_tensors()
        self._inputs = [tensor["index"] for tensor in self._interpreter.get_input_details()]
        self._output = self._interpreter.get_output_details()[0]["index"]

    def encode(self, histograms: list[Array]) -> Array:
        for index, counts in zip(self._inputs, histograms, strict=True):
            self._interpreter.set_tensor(index, counts.astype(np.float32))
        self._interpreter.invoke()
        codes: Array = self._interpreter.get_tensor(self._output)
        return codes
