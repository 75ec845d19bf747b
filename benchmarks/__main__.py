"""The speed table: python -m benchmarks [ROW...] [--scenes SOURCE]."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

from asc_keras.progress import log
from benchmarks import commands, networks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="by default, all")
    parser.add_argument("--scenes", help="real recordings, for the row that compares at equal accuracy")
    arguments = parser.parse_args()
    rows = {
        "features": commands.features,
        "pipeline": networks.pipeline,
        "alexnet": partial(networks.training, name="alexnet-mix", clips=256),
        "resnet": partial(networks.training, name="resnet-k2-dd-mix", clips=32),
        "predict": networks.prediction,
        "default": partial(networks.time_to_accuracy, source=arguments.scenes),
        "start": commands.start_up,
        "cold": commands.cold_prediction,
    }
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(rows)}")
    log.setLevel("WARNING")
    print(f"{networks.choose_device()}\n\n| Work | asc_keras | Baseline | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ASC_KERAS_CACHE"] = f"{scratch}/cache"
        for name in arguments.rows or rows:
            for row in rows[name](Path(scratch)):
                print(row, flush=True)


if __name__ == "__main__":
    main()
