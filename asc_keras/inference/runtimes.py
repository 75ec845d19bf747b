"""Running LiteRT and ONNX files on batches of windows, from any thread, without TensorFlow."""

import importlib
import io
import os
import queue
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np

from asc_keras.errors import InputError
from asc_keras.models.card import ModelCard

# A tensor kept in another file has an entry with this key, after the last byte of the key's length.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")


def from_export_extra(module: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        with silenced():
            return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module.partition('.')[0]}, of the export extra: pip install '.[export]'."
        ) from error


@contextmanager
def silenced() -> Iterator[None]:
    """Converters and runtimes print on both streams, from Python and from compiled code."""
    with ExitStack() as stack:
        sink = os.open(os.devnull, os.O_WRONLY)
        stack.callback(os.close, sink)
        for stream in (1, 2):
            original = os.dup(stream)
            stack.callback(os.close, original)
            stack.callback(os.dup2, original, stream)
            os.dup2(sink, stream)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield


@contextmanager
def refused_as(failure: str) -> Iterator[None]:
    """These libraries have no error class of their own for a model that they cannot take."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise InputError(f"{failure}: {cause}") from error


class LiteRtEngine:
    """An interpreter serves one thread at a time, so each call borrows an idle one, or makes another."""

    def __init__(self, contents: bytes, card: ModelCard, name: str) -> None:
        self._runtime = from_export_extra("ai_edge_litert.interpreter")
        self._contents, self._card, self._name = contents, card, name
        self._idle: queue.SimpleQueue[tuple[Any, int, int]] = queue.SimpleQueue()
        with silenced():  # only the first interpreter announces itself
            self._idle.put(self._start())

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        try:
            interpreter, source, result = borrowed = self._idle.get_nowait()
        except queue.Empty:
            interpreter, source, result = borrowed = self._start()
        rows = []
        with refused_as(f"LiteRT cannot run {self._name}"):
            for window in windows:
                interpreter.set_tensor(source, window[None])
                interpreter.invoke()
                rows.append(interpreter.get_tensor(result))
        self._idle.put(borrowed)
        return np.concatenate(rows)

    def _start(self) -> tuple[Any, int, int]:
        with refused_as(f"LiteRT cannot load {self._name}"):
            interpreter = self._runtime.Interpreter(model_content=self._contents, num_threads=1)
            ends = [*interpreter.get_input_details(), *interpreter.get_output_details()]
            _require_fit([end["shape"].tolist() for end in ends], self._card, self._name)
            interpreter.allocate_tensors()
        return interpreter, ends[0]["index"], ends[1]["index"]


class OnnxEngine:
    """One session, which threads may share."""

    def __init__(self, contents: bytes, card: ModelCard, name: str) -> None:
        if _EXTERNAL_DATA.search(contents):
            raise InputError(f"{name} keeps data in other files, so it is not opened.")
        runtime = from_export_extra("onnxruntime")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        with refused_as(f"ONNX Runtime cannot load {name}"), silenced():
            self._session = runtime.InferenceSession(contents, options, providers=["CPUExecutionProvider"])
        ends = [*self._session.get_inputs(), *self._session.get_outputs()]
        _require_fit([end.shape for end in ends], card, name)
        self._source, self._name = ends[0].name, name

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        with refused_as(f"ONNX Runtime cannot run {self._name}"):
            return self._session.run(None, {self._source: windows})[0]


def _require_fit(shapes: list[list[Any]], card: ModelCard, name: str) -> None:
    if [tuple(shape[1:]) for shape in shapes] != [card.window_shape, (len(card.classes),)]:
        raise InputError(
            f"{name} should take {card.window_shape} and give {len(card.classes)} probabilities, "
            f"but its inputs and outputs are {shapes}."
        )
