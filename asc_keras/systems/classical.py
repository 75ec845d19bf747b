"""Recipes of the systems that are not networks (Vafeiadis et al., DCASE 2017)."""

import math
from dataclasses import dataclass

from asc_keras.errors import InputError
from asc_keras.features.descriptor_layout import PAPER_DESCRIPTORS

__all__ = ["MOST_GAUSSIANS", "PAPER_DESCRIPTORS", "ClassicalRecipe", "GmmRecipe", "SvmHmmRecipe"]

SELECTIONS = ("backward", "anova", None)
MOST_GAUSSIANS = 1024  # in the model of one class
_MOST_STATES = 64


@dataclass(frozen=True)
class SvmHmmRecipe:
    """An HMM a class, and an RBF SVM on the HMMs' scores and the selected descriptors' statistics.

    A piece is cut into one of `segments` numbers of parts, whichever does best on the inner folds.
    The grid is `costs` (C) by `gammas` by `hmm_weights`. Inputs are scaled to a total variance of one, of
    which a weight is the HMM scores' share. Where the data allow no search, the middle of each is taken.
    `whitening`, from 0 (off) to below 1, damps the statistics' variation within classes.

    Selection sees at most `selection_pieces` pieces and the search `search_pieces`; an HMM learns from at
    most `max_frames` frames, one in every `frame_step`.
    """

    selection: str | None = "backward"
    hmm: bool = True
    states: int = 4
    segments: tuple[int, ...] = (1, 4)
    costs: tuple[float, ...] = (1.0, 10.0, 100.0)
    gammas: tuple[float, ...] = (0.1, 0.3, 1.0)
    hmm_weights: tuple[float, ...] = (0.1, 0.25, 0.5)
    whitening: float = 0.25
    iterations: int = 10
    frame_step: int = 4
    max_frames: int = 20_000
    selection_pieces: int = 1000
    search_pieces: int = 2000

    def __post_init__(self) -> None:
        if self.selection not in SELECTIONS:
            raise InputError(f"Expected selection to be one of {SELECTIONS}, received {self.selection!r}.")
        if not 0 <= self.whitening < 1:
            raise InputError(f"Expected whitening from 0 to below 1, received {self.whitening!r}.")
        _require_counts(self, "states", most=_MOST_STATES)
        _require_counts(self, "iterations", "frame_step", "max_frames", "selection_pieces", "search_pieces")
        for name, bound in (
            ("segments", math.inf),
            ("costs", math.inf),
            ("gammas", math.inf),
            ("hmm_weights", 1),
        ):
            values = getattr(self, name)
            if not (isinstance(values, tuple | list) and values and all(0 < v < bound for v in values)):
                raise InputError(f"Expected {name} to be numbers between 0 and {bound}, received {values!r}.")


@dataclass(frozen=True)
class GmmRecipe:
    """A diagonal Gaussian mixture a class, over the 39 MFCC values of single frames.

    A mixture learns from at most `max_frames` frames, one in every `frame_step`.
    """

    components: int = 16
    iterations: int = 40
    frame_step: int = 4
    max_frames: int = 20_000

    def __post_init__(self) -> None:
        _require_counts(self, "components", most=MOST_GAUSSIANS)
        _require_counts(self, "iterations", "frame_step", "max_frames")


ClassicalRecipe = SvmHmmRecipe | GmmRecipe


def _require_counts(recipe: ClassicalRecipe, *names: str, most: int = 2**31 - 1) -> None:
    for name in names:
        value = getattr(recipe, name)
        if not isinstance(value, int) or not 1 <= value <= most:
            raise InputError(f"Expected {name} to be an integer from 1 to {most:,}, received {value!r}.")
