"""The command line: thin callers of the package. Commands import what they need only when run."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from asc_keras import __version__
from asc_keras.cli import comparing, demo, experiments, predicting, reusing, timelines, training
from asc_keras.errors import AscError


class _Program(click.Group):
    """Ends a user's mistake with its message, and no traceback."""

    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(context)
        except AscError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # Click ends quietly
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from error
        except MemoryError as error:
            raise click.ClickException("There is not enough memory for this job.") from error
        except KeyboardInterrupt:
            click.echo(
                "\nInterrupted. What was finished is kept; the same command goes on from there.", err=True
            )
            sys.exit(130)


@click.group("asc-keras", cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Acoustic scene classification: from recordings to a model, with scores that can be trusted.

    A SOURCE is a folder (a subfolder a class, or with a meta.csv), a manifest, a named data set, a
    feature store, or a Drive link to one. A MODEL is a model.h5, or its run folder.
    """
    atexit.register(gc.freeze)  # collecting TensorFlow's objects would hold up the exit


for _module in (training, predicting, reusing, timelines, comparing, experiments, demo):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            main.add_command(_command)
