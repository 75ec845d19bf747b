"""The walk-through as one HTML file, with its answers computed beforehand."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from asc_keras.demo.walkthrough import ALPHA, FIRST_WEIGHT, TITLE, Walkthrough, templates
from asc_keras.errors import InputError
from asc_keras.files import PathLike, as_path, write_text
from asc_keras.progress import progress_bar

_MARK = Markup(
    "<!-- A demo page of asc_keras. While this line is here, saving the demo again replaces it. -->"
)
_STEPS = 10


def save_demo(models: Any, folder: PathLike, *, examples: PathLike | Iterable[PathLike] = ()) -> Path:
    """Write `folder/index.html`, which needs no server and no other file. Arguments as for `launch_demo`."""
    path = as_path(folder) / "index.html"
    if path.exists() and _MARK.encode() not in path.read_bytes():
        raise InputError(f"{path} is not a page that the demo wrote, so it is kept. Choose another folder.")
    walk = Walkthrough(models, examples)
    second = min(1, len(walk.examples) - 1)
    page = templates().get_template("static.html")
    text = page.render(
        mark=_MARK,
        title=TITLE,
        text=walk.text,
        examples=[
            (sound.name, walk.example(number))
            for number, sound in enumerate(progress_bar("Examples", walk.examples))
        ],
        mixtures=[
            walk.mixture(0, second, step / _STEPS) for step in progress_bar("Mixing", range(_STEPS + 1))
        ],
        first_step=round(FIRST_WEIGHT * _STEPS),
        alpha=ALPHA,
        draws=np.rint(_STEPS * np.random.default_rng(0).beta(ALPHA, ALPHA, 200)).astype(int).tolist(),
        journey=walk.journey(),
    )
    write_text(path, text)
    return path
