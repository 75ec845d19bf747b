"""Every other feature through each interface, on simulated input of a tenth and of ten times the usual size.

python -m benchmarks.scaling [INTERFACE...] [--scales 0.1 10]
"""

import argparse
import contextlib
import itertools
import os
import pty
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import nbformat
from gradio_client import Client
from nbclient import NotebookClient

import asc_keras as asc
from asc_keras.progress import log
from benchmarks.demo import served, visit
from benchmarks.long_recordings import COMMAND, default_model
from benchmarks.measuring import seconds
from benchmarks.workloads import Job, model_jobs, score_jobs, signal_jobs, training_jobs

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "00_quickstart.ipynb"
Cells = Iterator[tuple[str, str]]


def functions(jobs: Iterable[Job], scale: float, scenes: Path) -> Cells:
    """The first use of a library pays for its import."""
    for job in jobs:
        yield job.name, f"{seconds(job.function):.3g} s"


def commands(jobs: Iterable[Job], scale: float, scenes: Path) -> Cells:
    for job in jobs:
        if job.command:
            yield job.name, "{:.3g} s (silent {:.1f})".format(*watched(job.command))


def watched(arguments: Iterable[object]) -> tuple[float, float]:
    """A command's seconds at a terminal, and the longest that it printed nothing."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    moments, last = [time.perf_counter()], b""
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with os.fdopen(screen, "rb", 0) as output, contextlib.suppress(OSError):  # raised at its end
            while text := output.read(2**16):
                moments.append(time.perf_counter())
                last = (last + text)[-2000:]
    if process.returncode:
        sys.exit(last.decode(errors="replace"))
    moments.append(time.perf_counter())
    return moments[-1] - moments[0], max(after - before for before, after in itertools.pairwise(moments))


def notebook(jobs: Iterable[Job], scale: float, scenes: Path) -> Cells:
    """With the package installed, from the kernel's start."""
    set_up = next(cell for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code").source
    set_up = set_up.replace('DATA = "simulated"', f"DATA = {str(scenes)!r}")
    for name, source in (("the set-up cell", set_up), ("set-up and features", f"{set_up}\nwork.features()")):
        client = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]))
        yield f"{name}, 600 clips", f"{seconds(client.execute):.3g} s"


def page(jobs: Iterable[Job], scale: float, scenes: Path) -> Cells:
    """The second upload, when the page is warm."""
    with served(default_model(Path.cwd())) as url:
        client = Client(url, verbose=False, analytics_enabled=False)
        for take in range(2):
            sound = asc.simulate_scene("park", take=take, seconds=10 * scale, sample_rate=48_000)
            asc.save_wav(clip := Path(f"{take}.wav"), sound, 48_000)
            _, answer, pictures = visit(client, clip)
        client.close()
    yield "the demo's answer, 10 s", f"{answer:.3g} s"
    yield "the demo's pictures, 10 s", f"{pictures:.3g} s"


def main() -> None:
    interfaces = {one.__name__: one for one in (functions, commands, notebook, page)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("interfaces", nargs="*", help=f"of {', '.join(interfaces)}; by default, all")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 10])
    arguments = parser.parse_args()
    if unknown := set(arguments.interfaces) - set(interfaces):
        parser.error(f"there is no interface {min(unknown)}")
    log.setLevel("WARNING")
    table: dict[tuple[str, str], list[str]] = defaultdict(list)
    for scale in arguments.scales:
        with tempfile.TemporaryDirectory() as scratch:
            inputs, scenes = Path(scratch), Path(scratch, "scenes")
            asc.simulate_scenes(scenes, locations=round(60 * scale), takes=1)
            for interface in arguments.interfaces or interfaces:
                (inputs / interface).mkdir()
                os.environ["ASC_KERAS_CACHE"] = str(inputs / interface / "cache")
                jobs = itertools.chain(
                    signal_jobs(scale),
                    score_jobs(scale, inputs),
                    training_jobs(scenes),
                    model_jobs(scale, scenes, inputs),
                )
                with contextlib.chdir(inputs / interface):
                    for work, cell in interfaces[interface](jobs, scale, scenes):
                        print(f"{scale:g}x, {interface}, {work}: {cell}", file=sys.stderr)
                        table[interface, work].append(cell)
    header = ["Interface", "Work, at its usual size", *(f"{scale:g}x" for scale in arguments.scales)]
    for row in (header, ["---"] * len(header), *([*key, *cells] for key, cells in table.items())):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
