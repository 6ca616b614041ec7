"""An ONNX graph that our trainer wrote, run by onnxruntime."""

import os

from facelatch.arrays import Array
from facelatch.errors import FacelatchError

CPU = ("CPUExecutionProvider",)


class RuntimeMissing(FacelatchError):
    """The runtime or provider that the config asks for cannot be had."""


class OnnxGraph:
    def __init__(self, graph: bytes, providers: tuple[str, ...] = CPU) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.graph, self._providers = graph, providers
        _require(providers, onnxruntime.get_available_providers())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)
        # A provider that is built in but lacks its drivers is dropped without an error.
        _require(providers, self._session.get_providers())
        self._inputs = [node.name for node in self._session.get_inputs()]

    def __reduce__(self) -> tuple[type["OnnxGraph"], tuple[bytes, tuple[str, ...]]]:
        """A session cannot travel to another process, but its graph can."""
        return type(self), (self.graph, self._providers)

    def run(self, *inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
        return outputs


def _require(wanted: tuple[str, ...], working: list[str]) -> None:
    if missing := [provider for provider in wanted if provider not in working]:
        raise RuntimeMissing(
            f"recognition.providers: this onnxruntime cannot use {', '.join(missing)}, "
            f"only {', '.join(working)}"
        )
