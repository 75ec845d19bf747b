"""Pooled cross-validation scores: python -m benchmarks.accuracy SOURCE --out DIR [SYSTEM...].

With --microphones, each fold's test clips are also scored after passing through simulated
microphones. These are filters, echoes, noise and clipping on the waveform, where the robust system's
augmentation adds smooth curves and a noise floor to log-mel stacks.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import scipy.signal

import asc_keras as asc

# Pass band in hertz, resonances as (hertz, Q, gain), gain in decibels, self-noise in decibels of full scale.
MICROPHONES = {
    "phone": ((200, 14_000), [(3500, 2, 1.0)], 6, -85),
    "action camera": ((100, 16_000), [(900, 3, 1.5), (6000, 4, 2.0)], 0, -80),
    "laptop": ((300, 8000), [(2000, 5, 2.0)], -6, -90),
    "lapel": ((50, 6000), [(250, 1, 1.0), (8000, 3, 3.0)], 3, -85),
}


def through(microphone: str, waveform: np.ndarray, rate: int) -> np.ndarray:
    (low, high), resonances, gain, noise = MICROPHONES[microphone]
    rng = np.random.default_rng(list(MICROPHONES).index(microphone))
    sound = scipy.signal.sosfilt(
        scipy.signal.butter(2, (low, min(high, 0.49 * rate)), "band", fs=rate, output="sos"), waveform
    )
    for hertz, quality, amount in resonances:
        sound = sound + amount * scipy.signal.lfilter(
            *scipy.signal.iirpeak(min(hertz, 0.45 * rate), quality, fs=rate), sound
        )
    sound = sound + 0.3 * np.roll(sound, round(rng.uniform(2e-4, 1e-3) * rate), axis=1)  # off the casing
    return np.tanh(10 ** (gain / 20) * sound) + 10 ** (noise / 20) * rng.standard_normal(sound.shape)


def accuracy_by_microphone(run: asc.Run, source: str) -> dict[str, float]:
    paths = asc.load_clips(source).set_index("filename")["path"]
    right = {name: [] for name in MICROPHONES}
    for fold in run.folds:
        classifier = asc.load_classifier(fold.model_path)
        for filename, label in zip(
            fold.predictions["filename"], fold.predictions["scene_label"], strict=True
        ):
            waveform, rate = asc.load_audio(paths[filename])
            for name in MICROPHONES:
                right[name].append(
                    classifier.predict(through(name, waveform, rate), rate)["label"][0] == label
                )
    return {
        **{name: np.mean(hits) for name, hits in right.items()},
        "all four": np.mean(list(right.values())),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("systems", nargs="*", default=["default"])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--microphones", action="store_true")
    arguments = parser.parse_args()
    for system in arguments.systems:
        for seed in range(arguments.seeds):
            began = time.perf_counter()
            run = asc.train(
                arguments.source, arguments.out / f"{system}-{seed}", system=system, fold="all", seed=seed
            )
            taken, scores = (time.perf_counter() - began) / len(run.folds), run.scores
            print(
                f"{system}, seed {seed}: accuracy {scores.accuracy:.2%}, calibration error "
                f"{scores.calibration_error:.3f}, log loss {scores.log_loss:.3f}, {taken:.0f} s a fold",
                flush=True,
            )
            if arguments.microphones:
                found = accuracy_by_microphone(run, arguments.source)
                print("  " + ", ".join(f"{name} {value:.1%}" for name, value in found.items()), flush=True)


if __name__ == "__main__":
    main()
