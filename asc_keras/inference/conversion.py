"""Turning a Keras network into the contents of a LiteRT or an ONNX file."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from asc_keras.backend import keras, tf
from asc_keras.errors import InputError
from asc_keras.inference.runtimes import from_export_extra, refused_as, silenced
from asc_keras.models.card import ModelCard

_ONNX_OPSET = 17
_SMALLEST_QUANTISED = 1024  # values in a kernel; smaller ones would save next to nothing
_MOST_ROUNDING = 0.02  # of a kernel's norm; usual kernels lose 0.01


def to_onnx(model: keras.Model, card: ModelCard) -> bytes:
    """Takes a batch of any size."""
    tf2onnx = from_export_extra("tf2onnx")
    with _converting("ONNX"):
        frozen = _frozen(model, card, batch=None)  # or tf2onnx makes inputs of a Normalization's constants
        function = _named(lambda log_mel: frozen(log_mel)[0], card, batch=None)
        converted, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=_ONNX_OPSET)
    return converted.SerializeToString()


def to_litert(model: keras.Model, card: ModelCard, *, calibration: np.ndarray | None = None) -> bytes:
    """Takes one float32 window. With `calibration` windows, every operation inside is in int8."""
    with _converting("LiteRT"):
        converter = tf.lite.TFLiteConverter.from_concrete_functions([_frozen(model, card, batch=1)])
        if calibration is not None:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: ([one[None].astype(np.float32)] for one in calibration)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        return converter.convert()


def suits_int8(model: keras.Model) -> bool:
    """Kernel heads and recurrent layers magnify the rounding of their inputs."""
    sensitive = keras.layers.UnitNormalization | keras.layers.RNN | keras.layers.Bidirectional
    return not any(isinstance(layer, sensitive) for layer in model.layers)


def with_int8_weights(contents: bytes) -> bytes:
    """A float32 LiteRT model with its kernels stored in int8, and widened again before use.

    The converter's own option for this also rounds each layer's input to 8 bits, and spares no kernel.
    """
    schema = from_export_extra("ai_edge_litert.schema_py_generated")
    kinds = schema.BuiltinOperator
    model = schema.ModelT.InitFromPackedBuf(contents)
    graph = model.subgraphs[0]
    kernels = {
        int(operator.inputs[1])
        for operator in graph.operators
        if model.operatorCodes[operator.opcodeIndex].builtinCode in (kinds.CONV_2D, kinds.FULLY_CONNECTED)
    }
    widen = schema.OperatorCodeT()
    widen.builtinCode = widen.deprecatedBuiltinCode = kinds.DEQUANTIZE
    widen.version = 5  # the first with a scale for each channel
    model.operatorCodes.append(widen)
    for number in sorted(kernels):
        wide = graph.tensors[number]
        data = model.buffers[wide.buffer].data
        if data is None or np.prod(wide.shape) < _SMALLEST_QUANTISED:
            continue
        rows = np.frombuffer(data, np.float32).reshape(wide.shape[0], -1)
        values, scales = _narrowed(rows, is_head=len(rows) == graph.tensors[graph.outputs[0]].shape[-1])
        buffer, narrow, operator = schema.BufferT(), schema.TensorT(), schema.OperatorT()
        buffer.data = values.view(np.uint8).ravel()
        narrow.name, narrow.shape = wide.name + b"_narrow", wide.shape
        narrow.type = getattr(schema.TensorType, values.dtype.name.upper())
        if scales is not None:
            narrow.quantization = schema.QuantizationParametersT()
            narrow.quantization.scale, narrow.quantization.zeroPoint = scales, np.zeros(len(rows), np.int64)
        narrow.buffer, wide.buffer = len(model.buffers), 0  # buffer 0 is always empty
        operator.opcodeIndex = len(model.operatorCodes) - 1
        operator.inputs, operator.outputs = [len(graph.tensors)], [number]
        model.buffers.append(buffer)
        graph.tensors.append(narrow)
        graph.operators.insert(0, operator)
    used = {tensor.buffer for part in model.subgraphs for tensor in part.tensors}
    for number in set(range(len(model.buffers))) - used - {entry.buffer for entry in model.metadata or ()}:
        model.buffers[number].data = None
    builder = from_export_extra("flatbuffers").Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _narrowed(rows: np.ndarray, *, is_head: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """int8 with a scale a row; or float16 for class scores, and for a kernel that int8 would blur."""
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-20) / 127
    steps = np.rint(rows / scales[:, None])
    if is_head or np.linalg.norm(steps * scales[:, None] - rows) > _MOST_ROUNDING * np.linalg.norm(rows):
        return rows.astype(np.float16), None
    return steps.astype(np.int8), scales


def require_tensorflow() -> None:
    if (backend := keras.backend.backend()) != "tensorflow":
        raise InputError(f"Keras runs on {backend} here, but exporting needs KERAS_BACKEND=tensorflow.")


def _frozen(model: keras.Model, card: ModelCard, *, batch: int | None) -> Any:
    """The network as a function whose weights are constants. The public way is by a SavedModel on disk."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    function = _named(lambda log_mel: model(log_mel, training=False), card, batch=batch)
    return convert_variables_to_constants_v2(function.get_concrete_function(), lower_control_flow=False)


def _named(network: Callable[[Any], Any], card: ModelCard, *, batch: int | None) -> Any:
    return tf.function(
        lambda log_mel: {"probabilities": network(log_mel)},
        input_signature=[tf.TensorSpec((batch, *card.window_shape), name="log_mel")],
        autograph=False,
    )


@contextmanager
def _converting(target: str) -> Iterator[None]:
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            refused_as(f"This network cannot be converted to {target}"),
            silenced(),
            warnings.catch_warnings(action="ignore"),
            tf.device("CPU"),
        ):
            yield
    finally:
        logging.disable(level)
