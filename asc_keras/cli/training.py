"""Commands that lead to a model."""

from typing import Any

import click

import asc_keras as asc
from asc_keras.cli import options


@click.command()
@click.option("--out", default="runs/quickstart", show_default=True, metavar="DIR", help="The run folder.")
def quickstart(out: str) -> None:
    """The whole job on built-in simulated scenes, offline."""
    from asc_keras.workflows.quickstart import scenes_folder

    run = asc.quickstart(out)
    clip = run.predictions.iloc[0]
    row = asc.predict(run.model_path, scenes_folder(out) / clip["filename"]).iloc[0]
    prediction = f"Prediction: {row['file']} sounds like {row['label']} ({row[row['label']]:.0%})"
    show_run(run, prediction)


@click.command()
@click.argument("source")
@click.option("--out", required=True, metavar="STORE", help="The store's folder.")
@options.system
@options.group_by
@options.copy
@options.scheduler
def features(source: str, out: str, **settings: Any) -> None:
    """Extract what a system trains on. Run again, it does only what is missing."""
    click.echo(asc.extract_features(source, out, **settings))


@click.command()
@click.argument("source")
@click.option("--out", metavar="RUN", help="The run folder.  [default: runs/SOURCE-SYSTEM]")
@options.system
@click.option(
    "--fold", metavar="K|all", help="The test fold, or all to cross-validate.  [default: the first]"
)
@click.option("--epochs", type=click.IntRange(1), help="In place of the system's own number.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--final", is_flag=True, help="Train on all clips, for use; this gives no scores.")
@options.group_by
@options.copy
@click.option(
    "--keep-split", is_flag=True, help="Keep training clips that share a recording with test clips."
)
@click.option("--checkpoint-seconds", type=click.FloatRange(0), default=60, show_default=True)
def train(source: str, out: str | None, system: str, **settings: Any) -> None:
    """Train and score a system. Run again, it resumes."""
    from pathlib import Path

    out = out or f"runs/{Path(source).resolve().stem}-{system}"
    show_run(asc.train(source, out, system=system, **settings))


@click.command()
def systems() -> None:
    """List the named systems."""
    for name, system in asc.SYSTEMS.items():
        click.echo(f"{name:18}{system.description}")


@click.command()
def datasets() -> None:
    """List the named data sets."""
    click.echo(asc.list_datasets().to_string())


def show_run(run: Any, *lines: str) -> None:
    if run.scores is not None:
        click.echo(f"{run.scores}\n")
    for note in run.metrics["notes"]:
        click.echo(f"Note: {note}")
    files = [*(("Model", one.model_path) for one in run.folds or [run]), ("Report", run.report_path)]
    for line in (*lines, *(f"{kind}: {path}" for kind, path in files if path.exists())):
        click.echo(line)
