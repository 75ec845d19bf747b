"""The named experiments, and a user's own."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from asc_keras.errors import InputError
from asc_keras.systems.system import System
from asc_keras.systems.table import get_system
from asc_keras.workflows.experiments import second_paper, thesis
from asc_keras.workflows.experiments.findings import Findings

OWN = "systems"


@dataclass(frozen=True)
class Experiment:
    """Each of `parts` adds sections to the report. `repeated` systems are also tested by other protocols."""

    name: str
    title: str
    systems: tuple[System, ...]
    parts: tuple[Callable[[Findings], None], ...]
    repeated: tuple[str, ...] = ()
    fold: str | None = None


def _named(*names: str) -> tuple[System, ...]:
    return tuple(map(get_system, names))


_LONG = tuple(
    get_system(short).with_recipe(name, epochs=100, score_each_epoch=True)
    for name, short in thesis.LONG_RUNS.items()
)
_SWEEPS = _named(*thesis.ALEXNET_SWEEP, *thesis.RESNET_SWEEP)
_FOUR = (
    Experiment("mixup", "Mixup on and off", _named(*thesis.MIXUP), (thesis.mixup,)),
    Experiment("alpha", "The strength of mixup", _SWEEPS, (thesis.alpha,)),
    Experiment("resnet", "The ResNet's size, deltas and mixup", _named(*thesis.RESNETS), (thesis.resnet,)),
    Experiment("epochs", "AlexNet's F1 by epoch", _LONG, (thesis.epochs,)),
)
_OTHERS = (
    Experiment(
        "thesis",
        "The thesis's four experiments",
        tuple(dict.fromkeys(system for experiment in _FOUR for system in experiment.systems)),
        tuple(part for experiment in _FOUR for part in experiment.parts),
    ),
    Experiment(
        "second-paper",
        "From a hybrid classifier to deep learning",
        _named(*second_paper.SYSTEMS),
        (second_paper.second_paper,),
        repeated=tuple(second_paper.PROPOSED),
        fold="all",
    ),
)
EXPERIMENTS = {experiment.name: experiment for experiment in (*_FOUR, *_OTHERS)}


def get_experiment(wanted: str | Iterable[str | System], *, control: str | None = None) -> Experiment:
    """An experiment by its name or its number in the thesis, or one that compares a list of systems."""
    if isinstance(wanted, str | int):
        known = EXPERIMENTS | {str(number): experiment for number, experiment in enumerate(_FOUR, 1)}
        name = str(wanted).strip().lower()
        if name not in known:
            raise InputError(
                f"There is no experiment {wanted!r}. Choose from {', '.join(EXPERIMENTS)}, or list systems."
            )
        if control is not None:
            raise InputError(f"A control is for a list of your own; {name} has its paper's tests.")
        return known[name]
    systems = tuple(map(get_system, wanted))
    names = Counter(system.name for system in systems)
    if len(systems) < 2:
        raise InputError(f"An experiment needs two systems or more, received {len(systems)}.")
    if len(names) < len(systems):
        raise InputError(f"Several systems are named {names.most_common(1)[0][0]!r}; give each its own name.")
    if control is not None and control not in names:
        raise InputError(f"The control {control!r} is not among the systems: {', '.join(names)}.")
    return Experiment(OWN, "Comparison of systems", systems, (partial(thesis.own_list, control=control),))


def list_experiments() -> pd.DataFrame:
    rows = [(one.name, one.title, len(one.systems)) for one in EXPERIMENTS.values()]
    return pd.DataFrame(rows, columns=["name", "title", "systems"]).set_index("name")
