"""Simulated stereo scenes, for the quickstart and for tests. Scores on them say nothing of real audio.

A scene is a background of coloured noise with events on top. Scenes come in pairs that share their
background and differ only in events, and each location has its own level, colour and pitch, so that
a model has to learn more than the mean spectrum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import scipy.fft

from asc_keras.audio.waveforms import save_wav
from asc_keras.data.clips import load_clips
from asc_keras.errors import InputError
from asc_keras.files import PathLike, as_path, write_text
from asc_keras.parallel import ordered_results

# An event takes the times of its samples, a pitch factor and a generator.
Event = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


def _noise(
    samples: int, rate: float, shape: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Noise of unit power whose spectrum, in decibels, is `shape` of the octaves above 1 kHz."""
    octaves = np.log2(np.maximum(scipy.fft.rfftfreq(samples, 1 / rate), 30) / 1000)
    spectrum = scipy.fft.rfft(rng.standard_normal(samples, np.float32)) * 10 ** (shape(octaves) / 20)
    noise = scipy.fft.irfft(spectrum, samples)
    return noise / noise.std()


def _tone(times: np.ndarray, hertz: np.ndarray | float, harmonics: int) -> np.ndarray:
    step = times[1]
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hertz, times.shape)) * step
    audible = [k for k in range(1, harmonics + 1) if k * np.max(hertz) < 0.5 / step] or [1]
    return np.sum([np.sin(k * phase.astype(np.float32)) / k for k in audible], axis=0)


def _band(times: np.ndarray, hertz: float, rng: np.random.Generator) -> np.ndarray:
    return _noise(len(times), 1 / times[1], lambda octaves: -9 * (octaves - np.log2(hertz / 1000)) ** 2, rng)


def _swell(times: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * times / times[-1]) ** 2


# Each event with its length in seconds.
_EVENTS: dict[str, tuple[float, Event]] = {
    "bird": (
        0.2,
        lambda t, pitch, rng: _tone(t, pitch * rng.uniform(2500, 3500) * (1 + 2 * t), 1) * _swell(t),
    ),
    "voice": (
        0.4,
        lambda t, pitch, rng: _tone(t, pitch * rng.uniform(120, 240) * (1 - t / 2), 12) * _swell(t),
    ),
    "step": (0.12, lambda t, pitch, rng: _band(t, 700 * pitch, rng) * np.exp(-35 * t) * 2),
    "car": (1.6, lambda t, pitch, rng: _band(t, 900 * pitch, rng) * _swell(t)),
    "horn": (0.5, lambda t, pitch, rng: _tone(t, 420 * pitch, 6) * np.sqrt(_swell(t))),
    "chime": (
        0.8,
        lambda t, pitch, rng: _tone(t, pitch * np.where(t < 0.4, 990, 780), 2) * np.exp(-5 * (t % 0.4)),
    ),
    "beep": (0.15, lambda t, pitch, rng: _tone(t, 2000 * pitch, 1) * np.sqrt(_swell(t))),
    "hiss": (0.6, lambda t, pitch, rng: _band(t, 5000 * pitch, rng) * np.exp(-4 * t)),
    "rail": (0.3, lambda t, pitch, rng: _band(t, 250 * pitch, rng) * np.exp(-40 * (t % 0.15)) * 3),
    "motor": (1.5, lambda t, pitch, rng: _tone(t, 500 * pitch * (1 + t), 3) * _swell(t) / 2),
}


@dataclass(frozen=True)
class _Scene:
    slope: float  # of the background, in decibels an octave
    hump: float  # where it has a resonance, in octaves above 1 kHz
    events: dict[str, float]  # how many a second


_SCENES = {
    "airport": _Scene(-4, -1, {"chime": 0.7, "voice": 0.8}),
    "shopping_mall": _Scene(-4, -1, {"beep": 1.2, "voice": 1.2}),
    "bus": _Scene(-7, -3.5, {"hiss": 0.8, "voice": 0.4}),
    "tram": _Scene(-7, -3.5, {"motor": 0.7, "rail": 0.5}),
    "metro": _Scene(-5.5, -2, {"rail": 2.0, "motor": 0.2}),
    "metro_station": _Scene(-5.5, -2, {"step": 1.6, "chime": 0.3}),
    "park": _Scene(-3, 1.5, {"bird": 2.0, "step": 0.3}),
    "public_square": _Scene(-3, 1.5, {"voice": 1.4, "bird": 0.4}),
    "street_pedestrian": _Scene(-4.5, 0, {"step": 2.2, "voice": 0.7}),
    "street_traffic": _Scene(-4.5, 0, {"car": 0.8, "horn": 0.5}),
}
SCENE_NAMES = tuple(sorted(_SCENES))


def simulate_scene(
    scene: str,
    *,
    location: int = 0,
    take: int = 0,
    seconds: float = 4.0,
    sample_rate: int = 16_000,
    seed: int = 0,
) -> np.ndarray:
    """One `(2, samples)` clip of a scene. The takes of one location share its level, colour and pitch."""
    if scene not in _SCENES:
        raise InputError(f"There is no simulated scene {scene!r}; choose from {', '.join(SCENE_NAMES)}.")
    recipe, place_key = _SCENES[scene], [seed, SCENE_NAMES.index(scene), location]
    place, rng = np.random.default_rng([*place_key, 0]), np.random.default_rng([*place_key, 1 + take])
    slope, hump = recipe.slope + place.normal(0, 0.5), recipe.hump + place.normal(0, 0.3)
    pitch, level = 2 ** place.normal(0, 0.1), 0.02 * 10 ** (place.normal(0, 4) / 20)
    samples = round(seconds * sample_rate)
    shared, left, right = (
        _noise(samples, sample_rate, lambda at: slope * at + 8 * np.exp(-((at - hump) ** 2)), rng)
        for _ in range(3)
    )
    waveform = 0.8 * shared + 0.6 * np.stack([left, right])
    for name, per_second in recipe.events.items():
        length, event = _EVENTS[name]
        times = np.arange(round(length * sample_rate)) / sample_rate
        for start in rng.integers(-len(times) // 2, samples, rng.poisson(per_second * seconds)):
            sound = event(times, pitch, rng)[max(0, -start) : samples - start] * 10 ** (
                rng.uniform(-12, 0) / 20
            )
            angle, first = rng.uniform(0, np.pi / 2), max(0, start)
            waveform[:, first : first + len(sound)] += np.outer([np.cos(angle), np.sin(angle)], sound)
    return np.clip(level * waveform, -1, 1).astype(np.float32)


def simulate_scenes(
    folder: PathLike,
    *,
    scenes: tuple[str, ...] = SCENE_NAMES,
    locations: int = 10,
    takes: int = 3,
    seconds: float = 4.0,
    sample_rate: int = 16_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Write simulated recordings and their `meta.csv` into `folder`, and return their clips.

    Run again with the same arguments, it keeps the files that are there.
    """
    root, tag = as_path(folder), f"{seconds:g}s-{sample_rate}-seed{seed}"
    clips = {
        f"{scene}/location-{location}/simulated-{tag}-{take}.wav": (scene, location, take)
        for scene in scenes
        for location in range(locations)
        for take in range(takes)
    }
    rows = [f"{name},{scene},{scene}-{location}\n" for name, (scene, location, _) in clips.items()]
    manifest, text = root / "meta.csv", "".join(["filename,scene_label,identifier\n", *rows])
    if manifest.exists() and manifest.read_bytes() != text.encode():
        raise InputError(f"{manifest} lists other recordings; simulate into another folder.")

    def write(name: str, scene: str, location: int, take: int) -> None:
        waveform = simulate_scene(
            scene, location=location, take=take, seconds=seconds, sample_rate=sample_rate, seed=seed
        )
        save_wav(root / name, waveform, sample_rate)

    list(
        ordered_results(
            partial(write, name, *clip) for name, clip in clips.items() if not (root / name).exists()
        )
    )
    write_text(manifest, text)
    return load_clips(manifest)


def is_simulated(clips: pd.DataFrame) -> bool:
    return bool(clips["filename"].str.contains(r"simulated-.+-seed\d+-\d+\.wav$").all())
