"""Which device to compute on, in which precision, and over how many of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from asc_keras.backend import keras, native_output_hidden, tf
from asc_keras.errors import InputError

PRECISIONS = ("float32", "mixed_bfloat16", "mixed_float16")


@dataclass(frozen=True)
class Device:
    kind: str
    count: int
    backend: str
    precision: str

    @property
    def xla(self) -> bool:
        """On a CPU, plain TensorFlow is faster. Keras does not compile a mirrored step."""
        return self.backend == "jax" or (self.kind != "CPU" and self.count == 1)

    @property
    def plain_cpu(self) -> bool:
        """Whether TensorFlow's own CPU kernels do the work."""
        return self.kind == "CPU" and not self.xla

    def smallest_batch(self) -> int:
        """Without AVX-512, oneDNN takes a hundred times as long for one window as for two.

        That is with float32 variables. TensorFlow turns oneDNN on under Windows, and for AVX-VNNI.
        """
        flags = _cpu_flags()
        onednn = os.name == "nt" or "avx_vnni" in flags or os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
        return 2 if self.plain_cpu and onednn and "avx512f" not in flags else 1

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Models built and fitted within share each batch out over the devices."""
        if self.count == 1:
            yield
        elif self.backend == "jax":
            with keras.distribution.DataParallel().scope():
                yield
        else:
            with _mirrored_strategy(self.kind).scope():
                yield

    def __str__(self) -> str:
        name = self.kind if self.count == 1 else f"{self.count} x {self.kind}"
        return f"{name}, {self.backend} back end, {self.precision}, XLA {'on' if self.xla else 'off'}"


def choose_device() -> Device:
    """The best that this machine has. `$ASC_KERAS_PRECISION` overrides the precision."""
    backend = keras.backend.backend()
    if backend not in ("tensorflow", "jax"):
        raise InputError(f"Keras runs on {backend} here; set KERAS_BACKEND to tensorflow or jax.")
    with native_output_hidden():
        kind, count, capability = _jax_devices() if backend == "jax" else _tensorflow_devices()
    precision = os.environ.get("ASC_KERAS_PRECISION") or precision_for(
        kind, capability=capability, fast_cpu=backend == "tensorflow" and _cpu_has_bfloat16()
    )
    if precision not in PRECISIONS:
        raise InputError(f"Expected ASC_KERAS_PRECISION to be one of {PRECISIONS}, received {precision!r}.")
    return Device(kind, count, backend, precision)


def precision_for(kind: str, *, capability: float = 0.0, fast_cpu: bool = False) -> str:
    """bfloat16 only where hardware has it, since emulating it is far slower than float32."""
    if kind == "TPU" or capability >= 8 or (kind == "CPU" and fast_cpu):
        return "mixed_bfloat16"
    return "mixed_float16" if capability >= 7 else "float32"


def _tensorflow_devices() -> tuple[str, int, float]:
    gpus = tf.config.get_visible_devices("GPU")
    kind = "GPU" if gpus else "CPU"
    capabilities = [
        tf.config.experimental.get_device_details(gpu).get("compute_capability", (0,))[0] for gpu in gpus
    ]
    return kind, len(tf.config.list_logical_devices(kind)), min(capabilities, default=0)


def _jax_devices() -> tuple[str, int, float]:
    import jax

    devices = jax.devices()
    capability = str(getattr(devices[0], "compute_capability", ""))
    return devices[0].platform.upper(), len(devices), float(capability) if capability[:1].isdigit() else 0


@cache
def _mirrored_strategy(kind: str) -> tf.distribute.Strategy:
    return tf.distribute.MirroredStrategy(tf.config.list_logical_devices(kind))


def _cpu_has_bfloat16() -> bool:
    return bool(_cpu_flags() & {"avx512_bf16", "amx_bf16"}) and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"


def _cpu_flags() -> set[str]:
    """Empty except on Linux."""
    with suppress(OSError):
        return set(Path("/proc/cpuinfo").read_text().split())
    return set()
