"""The ELM autoencoder with the patch weights, run by onnxruntime or by LiteRT."""

import os
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from facelatch.arrays import Array
from facelatch.errors import FacelatchError

CPU = ("CPUExecutionProvider",)


class RuntimeMissing(FacelatchError):
    """The runtime or provider that the config asks for cannot be had."""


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


class OnnxEncoder:
    def __init__(self, graph: bytes, providers: tuple[str, ...] = CPU) -> None:
        self.graph, self._providers = graph, providers
        self._session = _open_session(graph, providers)
        self._inputs = [node.name for node in self._session.get_inputs()]

    def __reduce__(self) -> tuple[type["OnnxEncoder"], tuple[bytes, tuple[str, ...]]]:
        """A session cannot travel to another process, but its graph can."""
        return OnnxEncoder, (self.graph, self._providers)

    def encode(self, histograms: list[Array]) -> Array:
        codes: Array = self._session.run(None, dict(zip(self._inputs, histograms, strict=True)))[0]
        return codes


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


def _open_session(graph: bytes, providers: tuple[str, ...]) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    _require(providers, onnxruntime.get_available_providers())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)
    # A provider that is built in but lacks its drivers is dropped without an error.
    _require(providers, session.get_providers())
    return session


def _require(wanted: tuple[str, ...], working: list[str]) -> None:
    if missing := [provider for provider in wanted if provider not in working]:
        raise RuntimeMissing(
            f"recognition.providers: this onnxruntime cannot use {', '.join(missing)}, "
            f"only {', '.join(working)}"
        )
