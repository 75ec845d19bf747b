"""Commands that compare systems."""

import json

import click

import asc_keras as asc
from asc_keras.cli import options


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="TABLE|RUN...")
@click.option("--control", metavar="NAME", help="Compare every system with this one (Bonferroni-Dunn).")
@click.option(
    "--alpha", type=click.FloatRange(0, 1, min_open=True, max_open=True), default=0.05, show_default=True
)
@click.option("--reference", metavar="FILE", help="The true labels, for prediction files in DCASE's format.")
@click.option("--out", metavar="DIR", help="Also save the tables, the diagram and a report.")
@options.as_json
def compare(
    sources: tuple[str, ...],
    control: str | None,
    alpha: float,
    reference: str | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Test which systems differ, from a table of scores, run folders or prediction files."""
    source = sources[0] if len(sources) == 1 else list(sources)
    comparison = asc.compare(source, control=control, alpha=alpha, reference=reference)
    if out:
        comparison.save(out)
    click.echo(json.dumps(comparison.to_dict()) if as_json else comparison)
