"""Decoding any audio file in blocks, so that memory does not grow with its length."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import IO, Any

import av
import numpy as np

from asc_keras import limits
from asc_keras.errors import AudioError
from asc_keras.files import PathLike, as_path

BLOCK_SAMPLES = 2**17

# Playlists and other containers that point at further files or addresses are left out.
_CONTAINERS = (
    "wav,w64,flac,ogg,mp3,mov,matroska,aiff,aac,caf,au,amr,asf,wv,ape,avi,ac3,eac3,mpegts,nistsphere"
)
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
# A WAV's header says everything, but FFmpeg would search its first packets for other codecs, at length.
_WAV_OPTIONS = {**_OPTIONS, "probesize": "32", "max_probe_packets": "1", "max_size": str(2**15)}

# Before version 19, PyAV fails on tags that are not UTF-8 unless told otherwise; 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)

Block = tuple[np.ndarray, int]

# Once a large block has been freed, glibc reuses memory of that size in place of asking the system
# for fresh pages each time, which would otherwise take a third of an extraction.
np.empty(30 * 2**20, np.uint8)


def decode_blocks(source: PathLike | IO[bytes], *, name: str | None = None) -> Generator[Block, None, None]:
    """Yield `(waveform, sample_rate)` for consecutive blocks of a path or an open file.

    What decodes counts, whatever the header promises. Raises `AudioError`, naming `name`, for a
    file that is unreadable, empty or not finite.
    """
    name = name or str(source)
    with ExitStack() as stack:
        try:
            file = source if hasattr(source, "read") else stack.enter_context(as_path(source).open("rb"))
            yield from _decode(file, name)
        except av.FFmpegError as error:
            raise AudioError(f"{name} is not audio that can be read ({error.strerror}).") from error
        except OSError as error:
            raise AudioError(f"{name} cannot be read: {error.strerror or error}.") from error


def load_audio(source: PathLike | IO[bytes], *, name: str | None = None) -> Block:
    """A whole recording: a `(channels, samples)` float32 waveform and its sample rate."""
    waveforms, rates = zip(*decode_blocks(source, name=name), strict=True)
    return np.concatenate(waveforms, axis=1), rates[0]


def _decode(file: Any, name: str) -> Iterator[Block]:
    magic = file.read(4)
    if not magic:
        raise AudioError(f"{name} is an empty file.")
    if magic == b"RIFX":  # FFmpeg misreads some of these without complaint
        raise AudioError(f"{name} is a big-endian WAV, which is not supported; save it as a usual WAV.")
    file.seek(0)
    decoded_any = False
    options = _WAV_OPTIONS if magic in (b"RIFF", b"RF64") else _OPTIONS
    with av.open(file, "r", options=options, buffer_size=2**18, **_LENIENT_TAGS) as container:
        if not container.streams.audio:
            raise AudioError(f"{name} has no audio track.")
        for frame in _interleaved_frames(container, name):
            samples = frame.to_ndarray().reshape(frame.samples, -1)
            decoded_any = True
            yield as_floats(samples, name).T, frame.sample_rate
    if not decoded_any:
        raise AudioError(f"{name} holds no audio samples.")


def _interleaved_frames(container: Any, name: str) -> Iterator[Any]:
    stream = container.streams.audio[0]
    codec = stream.codec_context
    if codec is None:
        raise AudioError(f"{name} uses a sample format or codec that is not supported.")
    check_format(codec.sample_rate, codec.channels, name)
    codec.thread_count = 1  # files are decoded side by side instead
    gathered, converter = av.AudioFifo(), av.AudioResampler(format=codec.format and codec.format.packed)
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # a file cut off mid-packet still gives the rest
            continue
        for frame in frames:
            frame.pts = None  # samples count, not time stamps
            try:
                gathered.write(frame)
            except ValueError as error:
                raise AudioError(f"{name} changes its sample rate or channels part of the way in.") from error
        while gathered.samples >= BLOCK_SAMPLES:
            yield from converter.resample(gathered.read(BLOCK_SAMPLES))
    if gathered.samples:
        yield from converter.resample(gathered.read())


def as_floats(samples: np.ndarray, name: str) -> np.ndarray:
    """Finite float32 samples; integers are scaled to -1..1."""
    with np.errstate(over="ignore"):
        floats = samples.astype(np.float32, copy=False)
    if samples.dtype.kind in "iu":
        floats *= 2.0 ** (1 - 8 * samples.itemsize)
        return floats - 1 if samples.dtype.kind == "u" else floats
    if not np.isfinite(floats).all():
        raise AudioError(f"{name} holds samples that are NaN or infinite.")
    return floats


def check_format(sample_rate: float, channels: int, name: str) -> None:
    """Refuse a sample rate or channel count outside the limits."""
    limits.require_at_most(channels, limits.CHANNELS, f"The number of channels of {name}", AudioError)
    limits.require_at_most(sample_rate, limits.SAMPLE_RATE, f"The sample rate of {name}", AudioError)
    if not sample_rate >= limits.MIN_SAMPLE_RATE:
        raise AudioError(f"The sample rate of {name} is {sample_rate} Hz, below {limits.MIN_SAMPLE_RATE} Hz.")
