"""Reading pickles and `.npy` files that may come from a stranger: arrays and containers, no code."""

import importlib
import pickle
from typing import Any

import numpy as np

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.files import PathLike, as_path


def _empty_array(*_: object) -> np.ndarray:
    # NumPy's pickles make an empty array and then set its state; the size asked for here is ignored.
    return np.empty(0, np.int8)


def _plain_from_buffer(buffer: Any, dtype: np.dtype, *layout: Any) -> np.ndarray:
    if np.dtype(dtype).hasobject:
        raise pickle.UnpicklingError("it makes objects from raw bytes")
    return importlib.import_module("numpy._core.numeric")._frombuffer(buffer, dtype, *layout)


_ALLOWED = {
    # Not the class itself: called with a buffer, it would turn raw bytes into object pointers.
    "numpy.ndarray": None,
    "numpy.dtype": np.dtype,
    "numpy._core.multiarray._reconstruct": _empty_array,
    "numpy._core.multiarray.scalar": np.float32(0).__reduce__()[0],
    "numpy._core.numeric._frombuffer": _plain_from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "__builtin__.bytes": lambda: b"",
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known_as = f"{module.replace('numpy.core', 'numpy._core')}.{name}"
        if known_as not in _ALLOWED:
            raise pickle.UnpicklingError(
                f"it holds a {module}.{name}, and only arrays, lists, tuples and dicts are read"
            )
        return _ALLOWED[known_as]


def load_arrays(path: PathLike) -> Any:
    """The contents of a pickle, or a `.npy` file mapped into memory."""
    file = as_path(path)
    try:
        if file.suffix.lower() == ".npy":
            return np.load(file, mmap_mode="r", allow_pickle=False)
        limits.require_at_most(file.stat().st_size, limits.PICKLE_BYTES, "its size in bytes")
        with file.open("rb") as stream:
            return _ArrayUnpickler(stream).load()
    except Exception as error:  # a damaged pickle can raise anything
        cause = getattr(error, "strerror", None) or str(error).rstrip(".") or type(error).__name__
        raise InputError(f"{file} cannot be read as arrays: {cause}.") from error
