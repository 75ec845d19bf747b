"""The command that shows models at work."""

import signal

import click

import asc_keras as asc


@click.command()
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@click.option(
    "--example",
    "examples",
    multiple=True,
    metavar="FILE",
    help="A sound to show in place of the simulated ones; repeat it for more.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="[default: the first free one from 7860]")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--share", is_flag=True, help="Also make a public link, through Gradio's servers.")
@click.option("--static", metavar="DIR", help="Write DIR/index.html, which needs no server, and stop.")
def demo(
    models: tuple[str, ...],
    examples: tuple[str, ...],
    port: int | None,
    host: str,
    share: bool,
    static: str | None,
) -> None:
    """Serve the web demo. Without a MODEL, it uses the quickstart's."""
    if static is not None:
        if port or share:
            raise click.UsageError("--static starts no server, so it takes neither --port nor --share.")
        click.echo(asc.save_demo(models, static, examples=examples))
        return
    running = asc.launch_demo(models, examples=examples, port=port, host=host, share=share)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are deleted then too
    click.echo(f"The demo is at {running.url} (Ctrl-C stops it).")
    running.wait()
