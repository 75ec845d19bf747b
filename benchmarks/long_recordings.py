"""Speed and memory of `predict` and `timeline` on long recordings, and where timelines put boundaries.

    python -m benchmarks.long_recordings [MODEL] [--minutes 10 180]
    python -m benchmarks.long_recordings RUN --joins SOURCE

The first form times whole commands, start-up included, on simulated 48 kHz stereo WAV (0.7 GB an hour, in
the temporary folder). The second joins the run's test clips, which it finds in SOURCE.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np

import asc_keras as asc
from asc_keras.audio.waveforms import convert
from asc_keras.tables import read_csv

RATE, CLIP_SECONDS = 48_000, 10
SCENES = ("park", "street_traffic", "tram")
COMMAND = (sys.executable, "-m", "asc_keras")
CLIPS_A_RECORDING = 6


def default_model(folder: Path) -> Path:
    """The default system at its size for TAU's clips. One epoch will do, since only its speed counts."""
    asc.simulate_scenes(folder / "scenes", locations=4, takes=1, seconds=CLIP_SECONDS, sample_rate=RATE)
    train = ["train", folder / "scenes", "--out", folder / "run", "--epochs", "1"]
    subprocess.run([*COMMAND, *train], check=True, stdout=subprocess.DEVNULL)
    return folder / "run"


def write_recording(path: Path, minutes: int) -> None:
    """A scene a minute."""
    clips = [asc.simulate_scene(scene, seconds=CLIP_SECONDS, sample_rate=RATE) for scene in SCENES]
    frames = [(32767 * clip.T).astype("<i2").tobytes() for clip in clips]
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        for minute in range(minutes):
            file.writeframes(frames[minute % len(frames)] * (60 // CLIP_SECONDS))


def measure(*arguments: object) -> tuple[float, float]:
    """A command's seconds and peak megabytes. It inherits this process's peak, so no Keras is loaded here."""
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def speed_and_memory(model: Path | None, lengths: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model, path = model or default_model(Path(scratch)), Path(scratch) / "long.wav"
        first_peaks: dict[str, float] = {}
        print("command   minutes  seconds  x real time  peak MB  of the first")
        for minutes in lengths:
            write_recording(path, minutes)
            for command in ("predict", "timeline"):
                seconds, peak = measure(command, model, path)
                speed, growth = 60 * minutes / seconds, peak / first_peaks.setdefault(command, peak)
                print(f"{command:9} {minutes:7} {seconds:8.1f} {speed:12.0f} {peak:8.0f} {growth:13.2f}")


def boundaries(run: Path, source: str) -> None:
    """Joins the shuffled test clips in sixes. A side is right if its clip's middle has the true label."""
    classifier = asc.load_classifier(run)
    rate, window = (
        classifier.settings.sample_rate,
        classifier.card.window / classifier.settings.frames_per_second,
    )
    tested = read_csv(run / "predictions.csv", text_columns=["filename"])["filename"]
    clips = asc.load_clips(source).merge(tested).sample(frac=1, random_state=0)
    errors, joins, segment_count = [], 0, 0
    for first in range(0, len(clips), CLIPS_A_RECORDING):
        group = clips.iloc[first : first + CLIPS_A_RECORDING]
        waveforms = [
            convert(*asc.load_audio(path), to_rate=rate, channels=classifier.card.channels)
            for path in group["path"]
        ]
        segments = asc.timeline(classifier, np.hstack(waveforms), rate).segments
        edges = np.cumsum([0, *(waveform.shape[1] for waveform in waveforms)]) / rate
        middles = np.searchsorted(segments["end"], (edges[:-1] + edges[1:]) / 2)
        truth, segment_count = group["scene_label"].to_numpy(), segment_count + len(segments)
        is_right = segments["label"].to_numpy()[middles] == truth
        for left in np.flatnonzero(truth[:-1] != truth[1:]):
            joins += 1
            if is_right[left] and is_right[left + 1]:
                ends = np.array([segments["end"][middles[left]], segments["start"][middles[left + 1]]])
                errors.append(np.abs(ends - edges[left + 1]).max())
    print(f"{len(clips)} clips gave {segment_count} segments; the window is {window:.2f} s.")
    print(f"{len(errors)} of {joins} joins of different scenes have both sides right.")
    if errors:
        within = np.count_nonzero(np.array(errors) <= window)
        print(
            f"Within a window: {within}. Median error {np.median(errors):.2f} s, worst {max(errors):.2f} s."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "model", nargs="?", type=Path, help="by default, the default system is trained briefly"
    )
    parser.add_argument("--minutes", nargs="+", type=int, default=[10, 180])
    parser.add_argument("--joins", metavar="SOURCE")
    arguments = parser.parse_args()
    if not arguments.joins:
        speed_and_memory(arguments.model, arguments.minutes)
    elif arguments.model:
        boundaries(arguments.model, arguments.joins)
    else:
        parser.error("--joins needs the run folder that was tested on SOURCE")


if __name__ == "__main__":
    main()
