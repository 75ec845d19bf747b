"""Timing two things in turn, and the inputs that the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

import asc_keras as asc
from asc_keras.data.simulated import SCENE_NAMES

BASELINES = Path(__file__).parent / "baselines"


@dataclass(frozen=True)
class Row:
    """Median seconds for the same work."""

    work: str
    ours: float
    baseline: float | None = None

    def __str__(self) -> str:
        against = f"{self.baseline:.3g} s | {self.baseline / self.ours:.1f}x" if self.baseline else " | "
        return f"| {self.work} | {self.ours:.3g} s | {against} |"


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turn(*works: Callable[[], object], rounds: int = 3) -> list[float]:
    """The median seconds of each, run in turn."""
    return [
        statistics.median(times)
        for times in zip(*([seconds(one) for one in works] for _ in range(rounds)), strict=True)
    ]


def python(*arguments: object) -> str:
    return subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def command(*arguments: object) -> str:
    return python("-m", "asc_keras", *arguments)


@cache
def tau_like_clips(scratch: Path, count: int) -> Path:
    """A folder of distinct simulated clips in TAU's format: 10 s, 48 kHz, 24-bit stereo."""
    folder = scratch / f"clips-{count}"
    for number, scene in enumerate(SCENE_NAMES):
        (folder / scene).mkdir(parents=True)
        waveform = asc.simulate_scene(scene, seconds=10, sample_rate=48_000)
        for take in range(number, count, len(SCENE_NAMES)):
            soundfile.write(
                folder / scene / f"{take}.wav", np.roll(waveform, 397 * take, axis=1).T, 48_000, "PCM_24"
            )
    return folder


@cache
def tau_like_store(scratch: Path, count: int) -> asc.FeatureStore:
    return asc.extract_features(tau_like_clips(scratch, count), scratch / f"store-{count}")
