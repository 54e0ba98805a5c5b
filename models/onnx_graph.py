"""Networks are defined once, in torch, and served from an ONNX export, which needs no torch."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import onnxruntime

from nextcast.models.compiled import Array
from nextcast.models.errors import NextcastError
from nextcast.models.model_file import as_tensor


def export_graph(module: Any, inputs: dict[str, tuple[Any, list[int]]]) -> Array:
    """`inputs` gives each argument's name, an example, and the axes whose size varies."""
    import torch

    buffer: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(example for example, _ in inputs.values()),
            buffer,
            input_names=list(inputs),
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
            opset_version=17,
            dynamo=False,  # the tracing exporter is quick and keeps the LSTM as one operator
        )
    return as_tensor(buffer.getvalue())


def load_graph(graph: Array) -> Callable[[dict[str, Array]], list[Array]]:
    """A function from named inputs to outputs, which runs on the calling thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every batch size
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(graph.tobytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base
        raise NextcastError("the model's network cannot be run here; train it again") from error
    outputs = [output.name for output in session.get_outputs()]
    # `session.run` adds checks in Python that take a twentieth of a single event's time.
    return lambda inputs: session._sess.run(outputs, inputs, None)
