"""Commands for whole experiments."""

from typing import Any

import click

import asc_keras as asc
from asc_keras.cli import options


@click.command()
@click.argument("name")
@click.argument("source")
@click.option("--out", required=True, metavar="DIR", help="Experiments in one DIR share features and runs.")
@click.option("--quick", is_flag=True, help="Narrow networks, short crops, few epochs: minutes on a CPU.")
@click.option("--seeds", type=click.IntRange(1, 100), default=1, metavar="N", help="Train with N seeds.")
@click.option("--fold", metavar="K|all", help="The test fold.  [default: the first; all for second-paper]")
@click.option("--epochs", type=click.IntRange(1), help="In place of each network's own number.")
@click.option("--control", metavar="SYSTEM", help="In a list of your own, compare the others with this one.")
@options.group_by
@options.copy
@options.scheduler
def experiment(name: str, source: str, out: str, **settings: Any) -> None:
    """Train and compare several systems. Run again, it resumes.

    NAME is one of `asc-keras experiments`, or systems separated by commas.
    """
    click.echo(asc.run_experiment(name.split(",") if "," in name else name, source, out, **settings))


@click.command()
def experiments() -> None:
    """List the named experiments."""
    for name, row in asc.list_experiments().iterrows():
        click.echo(f"{name:14}{row['title']} ({row['systems']} systems)")
