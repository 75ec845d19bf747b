"""Commands that make something new of a saved model."""

import json
import sys
from collections.abc import Callable
from typing import Any

import click

import asc_keras as asc
from asc_keras.cli import options
from asc_keras.cli.training import show_run


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        options.copy,
        options.group_by,
        click.option("--final", is_flag=True, help="Train on all clips, for use; this gives no scores."),
        click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
        click.option("--epochs", type=click.IntRange(1), help="In place of the usual number."),
        click.option("--fold", metavar="K|all", help="The test fold, or all.  [default: the first]"),
        click.option("--out", required=True, metavar="RUN", help="The run folder."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("model")
@click.option("--format", type=click.Choice(["litert", "onnx"]), help="[default: by the file's name]")
@click.option("--out", required=True, metavar="FILE", help="A .tflite or .onnx file; its card is FILE.json.")
@click.option("--int8", is_flag=True, help="Quantise to 8 bits (litert only).")
@click.option("--source", help="The model's training clips, to calibrate and check on.")
def export(model: str, format: str | None, out: str, int8: bool, source: str | None) -> None:
    """Export for phones and servers, checked against the original."""
    format = format or ("onnx" if out.lower().endswith(".onnx") else "litert")
    click.echo(asc.export_model(model, out, format=format, int8=int8, source=source))


@click.command()
@click.argument("model")
@options.as_json
def complexity(model: str, as_json: bool) -> None:
    """Count parameters, bytes and MACs, against the DCASE limits."""
    counts = asc.count_complexity(model)
    click.echo(json.dumps(counts.to_dict()) if as_json else counts)


@click.command("fine-tune")
@click.argument("model")
@click.argument("source")
@_run_options
@click.option("--learning-rate", type=click.FloatRange(0, min_open=True), default=1e-3, show_default=True)
def fine_tune(model: str, source: str, out: str, **settings: Any) -> None:
    """Train a saved network further, on any classes. Run again, it resumes."""
    show_run(asc.fine_tune(model, source, out, **settings))


@click.command()
@click.argument("teacher")
@click.argument("source")
@_run_options
@click.option("--system", default="cp-mobile", show_default=True, help="The student.")
def distil(teacher: str, source: str, out: str, **settings: Any) -> None:
    """Train a small network to answer as a saved model does. Run again, it resumes."""
    show_run(asc.distil(teacher, source, out, **settings))


@click.command()
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option("--out", required=True, metavar="FILE", help="The new .h5 file.")
def average(models: tuple[str, ...], out: str) -> None:
    """Join models into one that averages their probabilities."""
    click.echo(f"Model: {asc.average_models(models, out)}")


@click.command()
@click.argument("model")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
def embed(model: str, paths: tuple[str, ...]) -> None:
    """Print each recording's embedding, as a line of JSON."""
    table = asc.embed(model, paths)
    read = table.dropna()
    for file, vector in zip(read.index, read.to_numpy(float).round(7), strict=True):
        click.echo(json.dumps({"file": file, "embedding": vector.tolist()}))
    if len(read) < len(table):
        sys.exit(1)
