"""The trainings of an experiment: where each is kept, and running those that are missing."""

import copy
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from statistics import mean

from tqdm import tqdm

from asc_keras.data.splits import folds_of, split_clips
from asc_keras.errors import InputError, TrainingError
from asc_keras.features.store import FeatureStore
from asc_keras.files import short_digest
from asc_keras.progress import log
from asc_keras.systems.system import System
from asc_keras.workflows.cluster import Cluster
from asc_keras.workflows.experiments.protocols import GIVEN, SHUFFLED, arranged
from asc_keras.workflows.runs import Run, fold_folder, is_finished
from asc_keras.workflows.train import train

_ONE_TRAINING = threading.Lock()  # Keras's seed is global to a process
_LOOK_FOR_WORKERS_SECONDS = 5


@dataclass(frozen=True)
class Trial:
    """One call of `train`. `home` is shared by the folds of one system, seed and protocol."""

    system: System
    store: FeatureStore
    seed: int
    protocol: str
    most_clips: int | None
    fold: int | str | None = None
    home: Path = Path()

    @property
    def key(self) -> str:
        """Equal for trials that train the same. The user's own code is known by its name alone."""
        parts = [self.system.builder, *getattr(self.system.recipe, "augmentations", ())]
        name = self.system.name if any(part and not is_dataclass(part) for part in parts) else None
        return short_digest([self.system.settings(), name, self.seed, self.protocol, self.most_clips])[:10]

    @property
    def label(self) -> str:
        protocol = "" if self.protocol == GIVEN else f"-{self.protocol}"
        return f"{self.system.name}{'-quick' if self.most_clips else ''}{protocol}-seed{self.seed}"

    @property
    def folder(self) -> Path:
        if self.fold == "all":
            return self.home
        return self.home / "split" if self.fold is None else fold_folder(self.home, int(self.fold))

    def view(self) -> FeatureStore:
        store = copy.copy(self.store)
        store.clips = arranged(store.clips, self.protocol, most=self.most_clips)
        return store

    def run(self) -> Run:
        """Train, resume, or return the finished run; one made from other data is refused."""
        with _ONE_TRAINING:
            return train(
                self.view(),
                self.folder,
                system=self.system,
                fold=self.fold,
                seed=self.seed,
                keep_split=self.protocol == SHUFFLED,
            )

    def folds(self) -> list["Trial"]:
        """The single trainings that this trial needs."""
        if self.fold != "all":
            return [self]
        return [replace(self, fold=fold) for fold in folds_of(self.view().clips)]


def placed(trials: Sequence[Trial], folder: Path) -> list[Trial]:
    """The trials with their folders, named after the first system that needed each, and definite folds."""
    homes = {path.name.rpartition("-")[2]: path for path in folder.glob("*-*")}
    result = []
    for trial in trials:
        name = re.sub(r"[^\w.-]+", "_", trial.label).lstrip(".")[:80]
        home, clips = homes.setdefault(trial.key, folder / f"{name}-{trial.key}"), trial.view().clips
        fold = trial.fold
        if fold != "all" or len(folds_of(clips)) < 2:
            fold = split_clips(clips, fold=fold if isinstance(fold, int) else None).fold
        result.append(replace(trial, home=home, fold=fold))
    return result


def run_trials(trials: Sequence[Trial], cluster: Cluster | None) -> list[Run]:
    """A run for each trial. A training that fails does not hold up the others."""
    single = {one.folder: one for trial in trials for one in trial.folds()}
    waiting = [trial for trial in single.values() if not is_finished(trial.folder)]
    if done := [trial for trial in single.values() if is_finished(trial.folder)]:
        for trial in done:  # runs of other data are refused before the long work
            trial.run()
        log.info("%d of %d trainings are finished already.", len(done), len(single))
    waiting = _kinds_in_turn(waiting)
    seconds: dict[str, list[float]] = defaultdict(list)
    left, failures = {trial.folder: _kind(trial) for trial in waiting}, []
    for trial, (took, failure) in _on_cluster(waiting, cluster) if cluster else _here(waiting):
        seconds[left.pop(trial.folder)].append(took)
        failures += [f"{trial.folder}: {failure}"] if failure else []
        outcome = failure or f"accuracy {Run(trial.folder).metrics['accuracy']:.1%}."
        typical = {kind: mean(times) for kind, times in seconds.items()}
        work = sum(typical.get(kind, mean(typical.values())) for kind in left.values())
        lanes = max(1, min(len(left), cluster.workers if cluster else 1))
        log.info(
            f"[{len(single) - len(left)}/{len(single)}] {trial.label}, {trial.folder.name}: {outcome}"
            + (f" About {tqdm.format_interval(work / lanes)} left." if left else "")
        )
    if failures:
        raise TrainingError(f"{len(failures)} of {len(single)} trainings failed. {failures[0]}")
    return [trial.run() for trial in trials]


def _kind(trial: Trial) -> str:
    """Equal for trials that take about equally long."""
    recipe = trial.system.recipe
    return short_digest([trial.system.settings()["builder"], getattr(recipe, "epochs", type(recipe))])


def _kinds_in_turn(trials: Sequence[Trial]) -> list[Trial]:
    """One of each kind first, so that the time left is soon known."""
    firsts = {_kind(trial): trial for trial in reversed(trials)}
    return sorted(trials, key=lambda trial: firsts[_kind(trial)] is not trial)


def _timed(trial: Trial) -> tuple[float, str]:
    began, failure = time.perf_counter(), ""
    try:
        trial.run()
    except (TrainingError, InputError) as error:
        failure = str(error)
    return time.perf_counter() - began, failure


def _here(trials: Sequence[Trial]) -> Iterator[tuple[Trial, tuple[float, str]]]:
    return ((trial, _timed(trial)) for trial in trials)


def _on_cluster(trials: Sequence[Trial], cluster: Cluster) -> Iterator[tuple[Trial, tuple[float, str]]]:
    """As many at a time as there are workers, lest one with several threads hold back a trial."""
    coming = list(reversed(trials))
    running: dict[Future, Trial] = {}
    try:
        while coming or running:
            while coming and len(running) < max(1, cluster.workers):
                trial = coming.pop()
                running[cluster.submit(_timed, trial)] = trial
            for future in wait(running, _LOOK_FOR_WORKERS_SECONDS, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        for future in running:
            future.cancel()
