"""A convolutional network that is laid out once, for JAX to train and the door to run as ONNX."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from onnx import NodeProto, TensorProto, helper, load_model_from_string, numpy_helper

from facelatch.onnx_graph import OnnxGraph
from facelatch_trainer.training.descent import Weights
from facelatch_trainer.training.encoder import serialised

INPUT = "maps"


class Layout:
    """Each method adds a layer with random `weights`, and returns the name of its output."""

    def __init__(self, shape: Sequence[int], seed: int) -> None:
        self.weights: Weights = {}
        self._rng, self._shapes = np.random.default_rng(seed), {INPUT: (1, *shape)}
        self._layers: list[tuple[NodeProto, Callable[..., jax.Array]]] = []

    def convolve(self, source: str, channels: int, side: int = 3, stride: int = 1) -> str:
        return self._convolve(source, channels, (side, side), stride, side // 2)

    def gather(self, source: str, channels: int) -> str:
        """A dense layer, whose output is one pixel."""
        return self._convolve(source, channels, self._shapes[source][2:], 1, 0)

    def spread_onto(self, source: str, finer: str) -> str:
        """Each pixel of `source` becomes a block, which is added to `finer`."""
        (_, inputs, *small), (_, channels, *large) = self._shapes[source], self._shapes[finer]
        block = [many // few for many, few in zip(large, small, strict=True)]

        def spread(maps: jax.Array, kernel: jax.Array) -> jax.Array:
            return jnp.einsum("nchw,coij->nohiwj", maps, kernel).reshape(-1, channels, *large)

        kernel = self._draw((inputs, channels, *block), 0.3 * inputs**-0.5)
        blocks = self._add("ConvTranspose", spread, source, kernel, strides=block)
        return self._add("Add", jnp.add, blocks, finer)

    def placed(self, source: str) -> str:
        """With a bias for each pixel, since a registered face has each part in its place."""
        return self._add("Add", jnp.add, source, self._draw(self._shapes[source], 0))

    def rectify(self, source: str) -> str:
        return self._add("Relu", jax.nn.relu, source)

    def run(self, weights: Weights, maps: jax.Array, outputs: Sequence[str]) -> list[jax.Array]:
        values = {INPUT: maps, **weights}
        for node, layer in self._layers:
            values[node.output[0]] = layer(*(values[name] for name in node.input))
        return [values[name] for name in outputs]

    def built(self, weights: Weights, outputs: Sequence[str]) -> OnnxGraph:
        first, *last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, self._shapes[name])
            for name in (INPUT, *outputs)
        )
        constants = [numpy_helper.from_array(one, name) for name, one in weights.items()]
        nodes = [node for node, _ in self._layers]
        return OnnxGraph(serialised(helper.make_graph(nodes, "convnet", [first], last, constants)))

    def _convolve(
        self, source: str, channels: int, size: Sequence[int], stride: int, rim: int
    ) -> str:
        def convolve(maps: jax.Array, kernel: jax.Array, biases: jax.Array) -> jax.Array:
            sums = jax.lax.conv_general_dilated(maps, kernel, [stride] * 2, [(rim, rim)] * 2)
            return sums + biases[:, None, None]

        shape = (channels, self._shapes[source][1], *size)
        parts = self._draw(shape, np.prod(shape[1:]) ** -0.5), self._draw((channels,), 0)
        settings = {"kernel_shape": size, "strides": [stride] * 2, "pads": [rim] * 4}
        return self._add("Conv", convolve, source, *parts, **settings)

    def _draw(self, shape: Sequence[int], spread: float) -> str:
        name = f"weights{len(self.weights)}"
        self.weights[name] = self._rng.normal(0, spread, shape).astype(np.float32)
        self._shapes[name] = tuple(shape)
        return name

    def _add(
        self, kind: str, layer: Callable[..., jax.Array], *inputs: str, **settings: Any
    ) -> str:
        name = f"layer{len(self._layers)}"
        self._layers.append((helper.make_node(kind, inputs, [name], **settings), layer))
        examples = (np.empty(self._shapes[one], np.float32) for one in inputs)
        self._shapes[name] = jax.eval_shape(layer, *examples).shape
        return name


def weights_of(graph: OnnxGraph) -> Weights:
    """Of one that a `Layout` built."""
    constants = load_model_from_string(graph.graph).graph.initializer
    return {one.name: numpy_helper.to_array(one) for one in constants}
