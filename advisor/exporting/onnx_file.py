"""A traced model as an ONNX file, which is tried in ONNX Runtime before it is given out."""

import json

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from advisor.errors import AdvisorError, InputError
from advisor.exporting.inputs import imagined
from advisor.exporting.traced import Traced
from advisor.plugin import Json
from advisor.runs.model import Model
from advisor.runs.predicting import prediction_columns

_OPSETS, _IR_VERSION = {"": 19, "ai.onnx.ml": 3}, 9
_OF_MACHINE_LEARNING = ("LabelEncoder", "TreeEnsembleRegressor")
_TYPES = {"f": TensorProto.DOUBLE, "i": TensorProto.INT64, "b": TensorProto.BOOL, "O": TensorProto.STRING}
_TRIED_ROWS, _TOLERANCE = 64, 1e-6


def onnx_bytes(traced: Traced, about: Json) -> bytes:
    """`about` becomes the file's metadata."""
    if clash := traced.outputs.keys() & {each.name for each in traced.inputs}:
        raise InputError(
            f"'{clash.pop()}' would name both an input and an output. Rename that column, and run the spec again."
        )
    nodes = [
        helper.make_node(
            node.operation,
            node.inputs,
            [name],
            domain="ai.onnx.ml" if node.operation in _OF_MACHINE_LEARNING else "",
            **{k: numpy_helper.from_array(v) if isinstance(v, np.ndarray) else v for k, v in node.attributes.items()},
        )
        for name, node in traced.graph.nodes.items()
    ]
    kinds = {name: _TYPES[each.dtype.kind] for name, each in traced.outputs.items()}
    for name, each in traced.outputs.items():
        cast: Json = {"to": kinds[name]} if each.dtype.kind == "i" else {}
        nodes.append(helper.make_node("Cast" if cast else "Identity", [each.name], [name], **cast))
    graph = helper.make_graph(
        nodes,
        "advisor",
        [
            helper.make_tensor_value_info(each.name, _TYPES["O" if each.is_text else "f"], ["rows", 1])
            for each in traced.inputs
        ],
        [helper.make_tensor_value_info(name, kind, ["rows", 1]) for name, kind in kinds.items()],
        [numpy_helper.from_array(values, name) for name, values in traced.graph.constants.items()],
    )
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="pac-advisor")
    helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return bytes(model.SerializeToString())


def verify(content: bytes, traced: Traced, model: Model, choice: str) -> None:
    """Raise unless the file predicts as the model does, for other imagined patients than were traced."""
    patients, options = imagined(model, _TRIED_ROWS, 1), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    feed = {each.name: patients[[each.name]].to_numpy(object if each.is_text else float) for each in traced.inputs}
    found = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"]).run(list(traced.outputs), feed)
    expected = prediction_columns(model, model.read(patients), choice, None, None, True)[0]
    for name, values in zip(traced.outputs, found, strict=True):
        if values.dtype.kind == "f" and not np.allclose(values[:, 0], expected[name], _TOLERANCE, _TOLERANCE):
            raise AdvisorError(f"The export's '{name}' differs from that of `predict`, so nothing was written.")
