"""A store of TAU 2019's size, and the memory of training from it: python -m benchmarks.full_size (Linux)."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import asc_keras as asc
from asc_keras.features.index import Index
from asc_keras.features.writer import StoreWriter

CLIPS, SHAPE = 14_400, (128, 469, 2)


def random_store(folder: Path) -> asc.FeatureStore:
    rows = np.arange(CLIPS)
    parts = np.where(rows < 9185, "train", np.where(rows < 9185 + 4185, "test", "unused"))
    clips = pd.DataFrame(
        {"filename": rows.astype(str), "scene_label": (rows % 10).astype(str), "split": parts}
    )
    folder.mkdir()
    writer = StoreWriter(folder, Index(asc.FeatureSettings(channels=2), SHAPE), clips, [""] * CLIPS)
    noise = np.random.default_rng(0).normal(size=(128, CLIPS + 469, 2)).astype(np.float16)
    for row, stack in writer.missing(""):
        stack.digest = str(row)
        writer.add(stack, noise[:, row : row + 469])
    return writer.finish()


def peak_gigabytes(*arguments: object) -> float:
    """The command's largest resident memory, less mapped files, which are the page cache."""
    peak = 0
    with subprocess.Popen(
        [sys.executable, "-m", "asc_keras", *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))])
            time.sleep(0.05)
    if process.returncode:
        sys.exit("The training failed.")
    return peak * 1024 / 1e9


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ASC_KERAS_CACHE"] = f"{scratch}/cache"
        store = random_store(Path(scratch) / "store")
        print(f"Store: {store.bytes / 1e9:.2f} GB (usual stack: {CLIPS * np.prod(SHAPE) * 12 / 1e9:.1f} GB)")
        for system in sys.argv[1:] or ["default"]:
            began = time.perf_counter()
            peak = peak_gigabytes(
                "train", store.folder, "--out", f"{scratch}/{system}", "--system", system, "--epochs", 1
            )
            print(
                f"{system}, one epoch to report: {peak:.2f} GB at most, {time.perf_counter() - began:.0f} s"
            )


if __name__ == "__main__":
    main()
