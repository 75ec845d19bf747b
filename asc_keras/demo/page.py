"""The live page: Gradio's controls around the walk-through's parts."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from asc_keras.demo.material import Sound
from asc_keras.demo.walkthrough import ALPHA, FIRST_WEIGHT, TITLE, Walkthrough, problem
from asc_keras.errors import AscError

_VISITORS_AT_ONCE = 8
_DRAWINGS_AT_ONCE = 2  # so that pictures never crowd out answers
_SWEEP_SECONDS, _KEPT_SECONDS = 600, 3000


def build_page(walk: Walkthrough) -> gr.Blocks:
    """The first example and mixture are computed here: the page opens on them, and the models are warm."""
    sounds = [(sound.name, number) for number, sound in enumerate(walk.examples)]
    with gr.Blocks(
        title=TITLE, analytics_enabled=False, delete_cache=(_SWEEP_SECONDS, _KEPT_SECONDS)
    ) as page:
        _html(walk.text("opening"))
        _examples(walk, sounds)
        _html(walk.text("mixup"))
        _mixup(walk, sounds)
        _html(walk.text("journey") + walk.journey() + walk.text("own"))
        _own_sound(walk)
        _html(walk.text("closing"))
    return page.queue(max_size=64, default_concurrency_limit=_DRAWINGS_AT_ONCE)


def _examples(walk: Walkthrough, sounds: list[tuple[str, int]]) -> None:
    example = cache(walk.example)
    choice = gr.Radio(sounds, value=0, label="Sound", container=False)
    choice.change(example, choice, _html(example(0), "example"), api_name="example", show_progress="minimal")


def _mixup(walk: Walkthrough, sounds: list[tuple[str, int]]) -> None:
    other = min(1, len(sounds) - 1)
    with gr.Row():
        first = gr.Dropdown(sounds, value=0, label="First sound", filterable=False, min_width=240)
        second = gr.Dropdown(sounds, value=other, label="Second sound", filterable=False, min_width=240)
    weight = gr.Slider(0, 1, FIRST_WEIGHT, step=0.01, label="Weight λ of the first", elem_id="weight")
    with gr.Row(equal_height=True):
        alpha = gr.Slider(0.1, 4, ALPHA, step=0.1, label="α")
        draw = gr.Button("Draw λ from Beta(α, α)", variant="primary")
    shown = _html(walk.mixture(0, other, FIRST_WEIGHT), "mixture")
    gr.on(
        [first.change, second.change, weight.change],
        walk.mixture,
        [first, second, weight],
        shown,
        api_name="mixture",
        trigger_mode="always_last",
        show_progress="minimal",
    )
    draw.click(_draw_weight, alpha, weight, api_name="draw", show_progress="hidden")


def _draw_weight(alpha: float) -> float:
    return round(float(np.random.default_rng().beta(alpha, alpha)), 2)


def _own_sound(walk: Walkthrough) -> None:
    audio = gr.Audio(label="Your sound", type="filepath", editable=False, buttons=[], elem_id="own")
    answer, details = _html("", "answer"), _html("", "details")

    def respond(upload: dict[str, Any] | None) -> tuple[str, str]:
        return _about(upload, walk.answer, problem), ""

    def elaborate(upload: dict[str, Any] | None) -> str:
        return _about(upload, walk.details, lambda message: "")  # the answer has told of it

    # Preprocessing would lose the file's own name.
    audio.change(
        respond,
        audio,
        [answer, details],
        api_name="answer",
        preprocess=False,
        concurrency_limit=_VISITORS_AT_ONCE,
    ).then(elaborate, audio, details, api_name="details", preprocess=False, trigger_mode="always_last")


def _about(upload: dict[str, Any] | None, part: Callable[[Sound], str], failed: Callable[[str], str]) -> str:
    if not upload:
        return ""
    path = Path(upload["path"])  # the guard has checked it
    name = str(upload.get("orig_name") or path.name)
    try:
        return part(Sound(name, path))
    except AscError as error:
        return failed(str(error).replace(str(path), name))


def _html(value: str, name: str | None = None) -> gr.HTML:
    template = '<div class="asc">${value}</div>'
    return gr.HTML(str(value), html_template=template, elem_id=name, apply_default_css=False, js_on_load=None)
