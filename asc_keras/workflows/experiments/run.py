"""From a source to an experiment's report."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from asc_keras.data.splits import split_clips
from asc_keras.errors import InputError
from asc_keras.files import PathLike, as_path, short_digest
from asc_keras.systems.system import Recipe, System
from asc_keras.workflows.cluster import connected
from asc_keras.workflows.experiments import protocols
from asc_keras.workflows.experiments.definitions import OWN, Experiment, get_experiment
from asc_keras.workflows.experiments.findings import Findings, require_own_folder
from asc_keras.workflows.experiments.quick import QUICK_CLIPS, QUICK_NOTE, quick_system
from asc_keras.workflows.experiments.trials import Trial, placed, run_trials
from asc_keras.workflows.features import Source, opened, shared_stores
from asc_keras.workflows.runs import Run
from asc_keras.workflows.train import parsed_fold


def run_experiment(
    experiment: str | Iterable[str | System],
    source: Source,
    out: PathLike,
    *,
    quick: bool = False,
    seeds: int | Iterable[int] = 1,
    fold: int | str | None = None,
    epochs: int | None = None,
    control: str | None = None,
    group_by: str | None = None,
    copy: PathLike | None = None,
    client: Any = None,
) -> Findings:
    """Train the systems of a named experiment, or a list of your own, and report how they compare.

    Experiments given one `out` share its features and runs, and run again they resume. `seeds` is how
    many, or which. `fold` is the test fold or "all". `epochs` replaces every network's own number.
    `control` is the system of your list that the others are tested against. `client` is a Dask client or
    a scheduler's address.
    """
    plan, root, seeds = get_experiment(experiment, control=control), as_path(out).resolve(), _seeds(seeds)
    fold = parsed_fold(fold) if fold is not None else None if quick else plan.fold
    systems = [_adjusted(system, quick, epochs) for system in plan.systems]
    name = plan.name + "-quick" * quick
    if plan.name == OWN or (seeds, epochs, fold) != ([0], None, None if quick else plan.fold):
        variant = [[(system.name, system.settings()) for system in systems], seeds, fold, control]
        name += f"-{short_digest(variant)[:6]}"
    require_own_folder(root / name)

    found = opened(source, group_by=group_by, copy=copy)
    if plan.repeated and isinstance(found, pd.DataFrame):
        found = protocols.with_development_folds(found)
    clips = found if isinstance(found, pd.DataFrame) else found.clips
    main, *others = _protocols(plan, clips)
    # What can be refused is refused before the long work.
    split_clips(protocols.arranged(clips, main), fold=fold if isinstance(fold, int) else None)
    with connected(client) as cluster:
        stores = shared_stores(systems, found, root / "features", cluster=cluster)
        most = QUICK_CLIPS if quick else None
        trials = [
            Trial(system, store, seed, protocol, most, None if protocol == protocols.EVALUATION else fold)
            for protocol in (main, *others)
            for seed in seeds
            for system, store in zip(systems, stores, strict=True)
            if protocol == main or system.name in plan.repeated
        ]
        trials = placed(trials, root / "runs")
        if cluster:
            (root / "runs").mkdir(parents=True, exist_ok=True)
            cluster.require_shared([root / "runs", *{store.folder for store in stores}])
        finished = run_trials(trials, cluster)

    runs: dict[str, dict[str, list[Run]]] = {}
    for trial, run in zip(trials, finished, strict=True):
        runs.setdefault(trial.protocol, {}).setdefault(trial.system.name, []).append(run)
    notes = [QUICK_NOTE] * quick + _notes(finished[0], seeds, epochs)
    named_stores = {system.name: store for system, store in zip(systems, stores, strict=True)}
    title = plan.title + " (quick setting)" * quick
    findings = Findings(title, root / name, quick, runs.pop(main), runs, named_stores, notes)
    for part in plan.parts:
        part(findings)
    findings.save()
    return findings


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    chosen = list(range(seeds)) if isinstance(seeds, int) else list(dict.fromkeys(map(int, seeds)))
    if not chosen or not all(0 <= seed < 2**31 for seed in chosen):
        raise InputError(f"Expected a number of seeds from 1, or a list of seeds from 0; received {seeds}.")
    return chosen


def _adjusted(system: System, quick: bool, epochs: int | None) -> System:
    system = quick_system(system) if quick else system
    is_changed = epochs is not None and isinstance(system.recipe, Recipe)
    return system.with_recipe(epochs=epochs) if is_changed else system


def _protocols(plan: Experiment, clips: pd.DataFrame) -> list[str]:
    """The one that every system is tested by, then those of the repeated systems."""
    if not plan.repeated:
        return [protocols.GIVEN]
    honest = [protocols.DEVELOPMENT, protocols.EVALUATION]
    honest = honest if protocols.has_evaluation(clips) else [protocols.GIVEN]
    return honest + [protocols.SHUFFLED] * protocols.shares_recordings(clips)


def _notes(run: Run, seeds: Sequence[int], epochs: int | None) -> list[str]:
    metrics = run.metrics
    tested = "the given test part" if metrics.get("fold") is None else f"fold {metrics['fold']}"
    tested = f"{len(metrics['folds'])} folds, pooled" if "folds" in metrics else tested
    trained = f"Scores are means over the seeds {', '.join(map(str, seeds))}."
    if len(seeds) == 1:
        trained = "Each system was trained with one seed, so a difference may be that seed's luck."
    notes = [f"Tested on {metrics['clips']['test']:,} clips ({tested}). {trained}", *metrics["notes"]]
    return notes + [f"Every network was trained for {epochs} epochs, not for its own number."] * bool(epochs)
