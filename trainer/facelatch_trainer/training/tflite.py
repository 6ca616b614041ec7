"""The encoder's ONNX graph as a TFLite model, written without TensorFlow."""

from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from facelatch.arrays import Array

_OPERATORS = {
    "Sqrt": ("SQRT", None),
    "MatMul": ("BATCH_MATMUL", "BatchMatMulOptions"),
    "Add": ("ADD", "AddOptions"),
    "Sin": ("SIN", None),
    "Mul": ("MUL", "MulOptions"),
    "Reshape": ("RESHAPE", None),
    "Concat": ("CONCATENATION", "ConcatenationOptions"),
}
_SCHEMA_VERSION = 3


def to_tflite(onnx_graph: bytes) -> bytes:
    """Its inputs are the counts as floats, so it starts after the graph's casts."""
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(onnx_graph)).graph
    buffers, tensors = [schema.BufferT()], {}
    for value in (*graph.value_info, *graph.output):
        shape = [side.dim_value for side in value.type.tensor_type.shape.dim]
        tensors[value.name] = _make("Tensor", name=value.name, shape=shape)
    for constant in graph.initializer:
        tensors[constant.name] = _constant(onnx.numpy_helper.to_array(constant), buffers)
    index = {name: number for number, name in enumerate(tensors)}

    operators = []
    for node in (node for node in graph.node if node.op_type != "Cast"):
        operator = _make("Operator", opcodeIndex=list(_OPERATORS).index(node.op_type))
        operator.inputs = [index[name] for name in node.input]
        operator.outputs = [index[name] for name in node.output]
        if options := _OPERATORS[node.op_type][1]:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = _make(options)
        operators.append(operator)

    subgraph = _make(
        "SubGraph",
        tensors=list(tensors.values()),
        operators=operators,
        inputs=[index[node.output[0]] for node in graph.node if node.op_type == "Cast"],
        outputs=[index[value.name] for value in graph.output],
    )
    numbers = (getattr(schema.BuiltinOperator, name) for name, _ in _OPERATORS.values())
    codes = [_make("OperatorCode", builtinCode=n, deprecatedBuiltinCode=n) for n in numbers]
    model = _make(
        "Model", version=_SCHEMA_VERSION, operatorCodes=codes, subgraphs=[subgraph], buffers=buffers
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _constant(values: Array, buffers: list[Any]) -> Any:
    whole = np.issubdtype(values.dtype, np.integer)
    data = values.astype("<i4" if whole else "<f4").tobytes()
    buffers.append(_make("Buffer", data=np.frombuffer(data, np.uint8)))
    kind = schema.TensorType.INT32 if whole else schema.TensorType.FLOAT32
    return _make("Tensor", shape=list(values.shape), type=kind, buffer=len(buffers) - 1)


def _make(table: str, **fields: object) -> Any:
    return getattr(schema, f"{table}T")(**fields)
