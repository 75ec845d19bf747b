"""Keras and TensorFlow, on the right back end and without their start-up chatter.

Every module takes them from here, and only modules that need them do: importing this takes seconds.
"""

import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

__all__ = ["keras", "tf", "native_output_hidden"]


@contextmanager
def native_output_hidden() -> Iterator[None]:
    """Hide what compiled libraries write to standard error, which no logging setting reaches."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


def _has_tpu() -> bool:
    """Judged locally: the usual ways of asking probe cloud addresses."""
    attached = "TPU_ACCELERATOR_TYPE" in os.environ or any(Path("/dev").glob("accel[0-9]*"))
    return attached and importlib.util.find_spec("libtpu") is not None


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if _has_tpu():
    os.environ.setdefault("KERAS_BACKEND", "jax")

with native_output_hidden():
    import keras
    import tensorflow as tf

    if tf.config.list_physical_devices("GPU") and keras.backend.backend() == "jax":
        tf.config.set_visible_devices([], "GPU")  # TensorFlow only feeds batches; leave JAX the memory
