"""Commands that apply a saved model."""

import json
import sys
from typing import Any

import click

import asc_keras as asc
from asc_keras.cli import options


@click.command()
@click.argument("model")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.as_json
@click.option("--exact", is_flag=True, help="Keep a heavy network in float32.")
def predict(model: str, paths: tuple[str, ...], as_json: bool, exact: bool) -> None:
    """Label files or folders of any length."""
    from tqdm import tqdm

    classifier = asc.load_classifier(model, exact=exact)
    failed = False
    for prediction in classifier.predict_files(paths):
        if prediction.probabilities is None:
            tqdm.write(f"Error: {prediction.error}", file=sys.stderr)
            failed = True
            continue
        probabilities = dict(zip(classifier.classes, prediction.probabilities.tolist(), strict=True))
        label = classifier.classes[prediction.probabilities.argmax()]
        record = {"file": prediction.file, "label": label, "probabilities": probabilities}
        tqdm.write(
            json.dumps(record) if as_json else f"{prediction.file}\t{label}\t{probabilities[label]:.3f}"
        )
    if failed:
        sys.exit(1)


@click.command()
@click.argument("model")
@click.argument("source")
@click.option("--fold", type=int, help="Score this fold only.")
@options.group_by
@options.copy
@click.option("--include-training", is_flag=True, help="Also score recordings that the model was trained on.")
@options.as_json
def evaluate(model: str, source: str, as_json: bool, **settings: Any) -> None:
    """Score a saved model on clips that it has not heard."""
    result = asc.evaluate(model, source, **settings)
    counts = {"left_out": result.left_out, "skipped": result.skipped}
    if as_json:
        click.echo(json.dumps({**result.scores.to_dict(), **counts}))
    else:
        click.echo(
            f"{result.scores}\n\n{result.left_out} clips left out as trained on; {result.skipped} skipped."
        )
