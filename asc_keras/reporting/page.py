"""One self-contained HTML page of text, tables and figures. Every report is one of these."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import jinja2
import pandas as pd

from asc_keras import __version__
from asc_keras.reporting.text_tables import cells

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    figure: "Axes | Figure"
    caption: str


@dataclass(frozen=True)
class Folded:
    """A block that stays closed until its title is clicked."""

    title: str
    block: "Block"


# A paragraph, a table, a list of named facts, a picture, or pictures side by side.
Block: TypeAlias = str | pd.DataFrame | Mapping[str, str] | Picture | list[Picture] | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Headline:
    name: str
    value: str
    detail: str = ""


def render_page(
    title: str, sections: Sequence[Section], *, notes: Sequence[str] = (), headlines: Sequence[Headline] = ()
) -> str:
    """`notes` are caveats, shown first. Sections without blocks are left out."""
    return _render("page.html", sections, title=title, notes=notes, headlines=headlines, version=__version__)


def render_fragment(sections: Sequence[Section], *, notes: Sequence[str] = ()) -> str:
    """The same content without a page or styles around it, for a notebook."""
    return _render("content.html", sections, notes=notes, headlines=())


def _render(template: str, sections: Sequence[Section], **values: Any) -> str:
    shown = [(section.title, list(map(_shown, section.blocks))) for section in sections if section.blocks]
    return _templates().get_template(template).render(sections=shown, **values)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("asc_keras.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _shown(block: Block) -> dict[str, Any]:
    if isinstance(block, str):
        return {"kind": "text", "text": block}
    if isinstance(block, pd.DataFrame):
        header, rows, numeric = cells(block)
        return {"kind": "table", "header": header, "rows": rows, "numeric": numeric}
    if isinstance(block, Folded):
        return {"kind": "folded", "title": block.title, "block": _shown(block.block)}
    if isinstance(block, Mapping):
        return {"kind": "facts", "facts": list(block.items())}
    return {"kind": "pictures", "pictures": list(map(_image, block if isinstance(block, list) else [block]))}


def _image(picture: Picture) -> dict[str, Any]:
    from asc_keras.reporting.canvas import SIZE, image_bytes

    figure = picture.figure.get_figure(root=True)
    assert figure is not None
    inches = figure.get_figwidth()
    return {
        "png": base64.b64encode(image_bytes(figure)).decode(),
        "caption": picture.caption,
        "width": round(88 * inches),
        # A wide picture scrolls on a phone; shrunk to fit, its text would be too small.
        "least_width": round(60 * inches) if inches > 1.15 * SIZE[0] else 0,
    }
