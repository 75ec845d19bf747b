"""The command for long recordings."""

from pathlib import Path

import click

import asc_keras as asc
from asc_keras.errors import InputError

_PLOT_FORMATS = ("png", "pdf", "svg")


@click.command()
@click.argument("model")
@click.argument("recording")
@click.option("--csv", metavar="FILE", help="Write the segments with their probabilities.")
@click.option("--steps", metavar="FILE", help="Write every step with its probabilities, as CSV.")
@click.option("--audacity", metavar="FILE", help="Write a label track.")
@click.option("--plot", metavar="FILE", help="Draw the segments over the spectrogram: .png, .pdf or .svg.")
@click.option("--step", type=float, help="Seconds between looks.  [default: at most half a window]")
@click.option(
    "--smoothing", default=5.0, show_default=True, help="Absorb interruptions shorter than this many seconds."
)
@click.option("--overwrite", is_flag=True, help="Replace output files that exist.")
def timeline(
    model: str,
    recording: str,
    csv: str | None,
    steps: str | None,
    audacity: str | None,
    plot: str | None,
    step: float | None,
    smoothing: float,
    overwrite: bool,
) -> None:
    """Print which scene is heard when: start, end and label."""
    plot_format = Path(plot or "").suffix[1:].lower()
    if plot and plot_format not in _PLOT_FORMATS:
        raise click.UsageError(f"--plot {plot} must end in one of {', '.join(_PLOT_FORMATS)}.")
    outputs = [Path(name) for name in (csv, steps, audacity, plot) if name]
    places = [path.resolve() for path in outputs]
    for path, place in zip(outputs, places, strict=True):
        if [*places, Path(recording).resolve(), Path(model).resolve()].count(place) > 1:
            raise click.UsageError(f"{path} is named twice; each output needs a file of its own.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    found = asc.timeline(model, recording, step=step, smoothing=smoothing)
    if csv:
        found.save_csv(csv)
    if steps:
        found.save_csv(steps, steps=True)
    if audacity:
        found.save_audacity(audacity)
    if plot:
        from asc_keras.files import write_bytes
        from asc_keras.reporting.canvas import image_bytes, new_axes

        write_bytes(plot, image_bytes(asc.plots.plot_timeline(found, ax=new_axes((10, 4))), plot_format))
    click.echo(found)
