"""Users' own log-mel stacks, in place of audio."""

import hashlib
import statistics
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras import limits
from asc_keras.data.folders import STACK_SUFFIXES
from asc_keras.errors import InputError
from asc_keras.features.analysis import Outcome, Request, failure
from asc_keras.features.pickles import load_arrays
from asc_keras.features.pieces import MAX_PIECE_SECONDS, MIN_PIECE_FRAMES
from asc_keras.features.settings import FeatureSettings

_MAX_PIECE_FRAMES = 512  # about 10 s at usual hops, for stacks whose hop is unknown


def is_stack_file(name: object) -> bool:
    return str(name).lower().endswith(STACK_SUFFIXES)


def holds_stacks(clips: pd.DataFrame) -> bool:
    """Whether the clips are precomputed stacks. A table cannot mix those with audio."""
    kinds = {is_stack_file(name): name for name in clips["filename"]}
    if len(kinds) > 1:
        raise InputError(f"The clips mix precomputed stacks ({kinds[True]}) with audio ({kinds[False]}).")
    return True in kinds


def as_stack(values: Any, name: str, *, like: tuple[int, ...] | None = None) -> np.ndarray:
    """Check a `(bands, frames[, channels])` array, if given against the shape `like`; return float16."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiu" or values.ndim not in (2, 3):
        found = f"{values.dtype} of shape {values.shape}" if isinstance(values, np.ndarray) else type(values)
        raise InputError(f"{name} should hold numbers shaped (bands, frames[, channels]), not {found}.")
    stack = values.reshape(*values.shape[:2], -1) if values.size else values
    if stack.size == 0:
        raise InputError(f"{name} is an empty array.")
    if like and stack.shape[::2] != like[::2]:
        raise InputError(
            f"{name} has shape {stack.shape}, but (bands, frames, channels) is ({like[0]}, any, {like[2]})."
        )
    limits.require_at_most(stack.shape[2], limits.CHANNELS, f"The last axis (channels) of {name}")
    with np.errstate(over="ignore"):
        stack = stack.astype(np.float16)
    if not np.isfinite(stack).all():
        raise InputError(f"{name} holds values that are NaN, infinite or too large to be log-mel energies.")
    return stack


def load_stack(path: str | Path, name: str, *, like: tuple[int, ...] | None = None) -> np.ndarray:
    return as_stack(load_arrays(path), name, like=like)


def stack_digest(stack: np.ndarray, name: str) -> str:
    """Like an `AudioDigest`: equal for copies, but not for silent clips of different names."""
    is_silent = (stack == stack[:, :1]).all()
    return hashlib.sha256(stack.tobytes() + name.encode() * bool(is_silent)).hexdigest()[:16]


def usual_piece_shape(
    shapes: Iterable[tuple[int, ...]], settings: FeatureSettings | None
) -> tuple[tuple[int, int, int], FeatureSettings | None]:
    """The piece shape for stacks of these shapes, and `settings` checked against it and completed."""
    all_bands, all_frames, all_channels = zip(*shapes, strict=True)
    bands, channels = statistics.mode(all_bands), statistics.mode(all_channels)
    if len(set(all_bands)) > 1 and len(set(all_frames)) == 1 and all_bands.count(bands) * 2 <= len(all_bands):
        raise InputError(
            "The stacks differ in their first axis only; save them as (bands, frames), transposed."
        )
    if settings and (settings.bands != bands or settings.channels not in (None, channels)):
        raise InputError(
            f"The stacks have {bands} bands and {channels} channels, but their settings say "
            f"{settings.bands} and {settings.channels or channels}."
        )
    longest = settings.frames_in(MAX_PIECE_SECONDS) if settings else _MAX_PIECE_FRAMES
    frames = max(MIN_PIECE_FRAMES, min(statistics.median_high(all_frames), longest))
    return (bands, frames, channels), settings and replace(settings, channels=channels)


def read_stack_file(path: str, like: tuple[int, ...], requests: list[Request]) -> list[Outcome]:
    """The counterpart of `analyse_file` for a precomputed stack."""
    stacks = [request.stack for request in requests]
    try:
        features = load_stack(path, stacks[0].filename, like=like)
    except InputError as error:
        return [failure(stack, str(error), lasting=False) for stack in stacks]
    return [
        (replace(stack, digest=stack_digest(features, stack.filename), pieces=[]), features)
        for stack in stacks
    ]
