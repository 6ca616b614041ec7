"""The ELM autoencoder with the patch weights, run by onnxruntime."""

import os

from facelatch.arrays import Array


class Encoder:
    def __init__(self, graph: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self.graph = graph
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]

    def __reduce__(self) -> tuple[type["Encoder"], tuple[bytes]]:
        """A session cannot travel to another process, but its graph can."""
        return Encoder, (self.graph,)

    def encode(self, histograms: list[Array]) -> Array:
        """One array of LNDP histograms a scale in; every patch's weighted code out."""
        codes: Array = self._session.run(None, dict(zip(self._inputs, histograms, strict=True)))[0]
        return codes
