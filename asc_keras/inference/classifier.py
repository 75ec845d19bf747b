"""A saved model, ready to label recordings."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.audio.decoding import Block, decode_blocks
from asc_keras.audio.waveforms import waveform_blocks
from asc_keras.data.folders import STACK_SUFFIXES, find_audio
from asc_keras.errors import InputError
from asc_keras.features.index import SHARD_NAME
from asc_keras.features.precomputed import as_stack, is_stack_file, load_stack
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.store import FeatureStore
from asc_keras.features.streams import feature_blocks
from asc_keras.files import PathLike, as_path, printable
from asc_keras.inference.batching import Engine, Windows, batches, groups, pooled_together
from asc_keras.inference.windows import Pool, sliding_windows
from asc_keras.models.card import ModelCard
from asc_keras.parallel import ordered_results
from asc_keras.progress import log, progress_bar


@dataclass(frozen=True)
class Prediction:
    """The probabilities of one file, or why there are none."""

    file: str
    probabilities: np.ndarray | None
    error: str = ""


class SceneClassifier:
    """Made by `load_classifier`. `trained_on` holds digests of the audio that the model learnt from."""

    def __init__(self, card: ModelCard, engine: Engine, *, trained_on: frozenset[str] = frozenset()) -> None:
        self.card, self.engine, self.trained_on = card, engine, trained_on

    @property
    def classes(self) -> list[str]:
        return list(self.card.classes)

    @property
    def model(self) -> Any:
        """The `keras.Model` inside."""
        if not hasattr(self.engine, "model"):
            raise InputError(f"This needs a Keras network, but {self.card.system} is classical or exported.")
        return self.engine.model

    @property
    def settings(self) -> FeatureSettings:
        """How audio becomes this model's input."""
        if self.card.features is None:
            raise InputError(
                "This model was trained on precomputed stacks and was not told their settings, so it cannot "
                "take audio. Give it stacks (.npy or .pkl), or make the store with settings= and train again."
            )
        return self.card.features

    def predict(self, audio: Any, sample_rate: int | None = None) -> pd.DataFrame:
        """A row for each recording: `file`, `label`, and a probability for each class.

        `audio` is a file or folder, a list of those, or a `(channels, samples)` waveform with its
        `sample_rate`. A file that cannot be read is named in a warning and gets a row without a label;
        if none can be read, that is an error.
        """
        if sample_rate is not None or isinstance(audio, np.ndarray):
            found = [Prediction("waveform", self.pool(self.stack_parts(audio, sample_rate)))]
        else:
            found = list(self.predict_files([audio] if isinstance(audio, str | os.PathLike) else audio))
        errors = [one.error for one in found if one.probabilities is None]
        if len(errors) == len(found):
            raise InputError(errors[0] if errors else "There are no files to predict.")
        for error in errors:
            log.warning("Skipped: %s", error)
        unknown = np.full(len(self.classes), np.nan)
        rows = [unknown if one.probabilities is None else one.probabilities for one in found]
        labels = [None if row is unknown else self.classes[row.argmax()] for row in rows]
        return probability_table({"file": [one.file for one in found], "label": labels}, rows, self.classes)

    def predict_files(self, paths: Iterable[PathLike]) -> Generator[Prediction, None, None]:
        """Predict files and folders on all cores, in order, going on past those that cannot be read."""
        files = [file for path in paths for file in self._files_in(path)]
        if not all(map(is_stack_file, files)):
            _ = self.settings  # one error for a model that takes no audio, not one a file
        sizes = [file.stat().st_size if file.is_file() else 0 for file in files]
        results = map(_prediction, files, self._pool_each(map(self._file_parts, files), sizes))
        yield from (
            progress_bar("Predicting", results, total=len(files), unit="file") if files[1:] else results
        )

    def predict_stack(self, stack: np.ndarray) -> np.ndarray:
        """The probabilities of one `(bands, frames, channels)` log-mel stack."""
        as_stack(stack, "The stack", like=self.card.window_shape)
        return self.pool([stack.reshape(*stack.shape[:2], -1)])

    def predict_store(
        self, store: FeatureStore, rows: Sequence[int] | np.ndarray, *, quiet: bool = False
    ) -> np.ndarray:
        """`(rows, classes)` probabilities of these clips of a store."""
        results = map(_required, self._pool_each((map(store.stack, [row]) for row in rows), [0] * len(rows)))
        return np.array(list(results if quiet else progress_bar("Scoring", results, total=len(rows))))

    def stack_parts(self, audio: Any, sample_rate: int | None = None) -> Iterator[np.ndarray]:
        """Consecutive parts of this model's features, of a file or of a waveform with its rate."""
        if not isinstance(audio, str | os.PathLike):
            return feature_blocks(audio_blocks(audio, sample_rate), self.settings, name="The waveform")
        if is_stack_file(audio):
            return iter([load_stack(Path(audio), str(audio), like=self.card.window_shape)])
        return feature_blocks(audio_blocks(audio), self.settings, name=str(audio))

    def window_batches(self, parts: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of the windows of a stack: their first frames, and the float32 windows."""
        return batches(self._windows(parts), self.engine)

    def pool(self, parts: Iterable[np.ndarray]) -> np.ndarray:
        """The probabilities of one recording, from consecutive parts of its stack."""
        (answer,) = pooled_together(self.engine, [self._windows(parts)], self._new_pool)
        return _required(answer)

    def _windows(self, parts: Iterable[np.ndarray]) -> Windows:
        return sliding_windows(parts, self.card.window, self.card.hop)

    def _new_pool(self) -> Pool:
        return Pool(self.card.pooling)

    def _pool_each(
        self, recordings: Iterable[Iterable[np.ndarray]], sizes: Sequence[int]
    ) -> Iterator[np.ndarray | InputError]:
        """`pool` on all cores, where short recordings share batches."""
        windows = list(map(self._windows, recordings))
        jobs = (
            partial(pooled_together, self.engine, windows[group], self._new_pool) for group in groups(sizes)
        )
        for answers in ordered_results(jobs):
            yield from answers

    def _files_in(self, given: PathLike) -> list[Path]:
        if not isinstance(given, str | os.PathLike):
            raise InputError(
                f"Expected files, or one waveform and its sample_rate, received a {type(given).__name__}."
            )
        if not (path := as_path(given)).is_dir():
            return [path]
        arrays = [] if self.card.features else find_audio(path, STACK_SUFFIXES)
        return [file for file in arrays if not SHARD_NAME.fullmatch(file.name)] or find_audio(path) or [path]

    def _file_parts(self, file: Path) -> Iterator[np.ndarray]:
        if file.is_dir():
            raise InputError(f"{printable(file)} holds no audio files.")
        yield from self.stack_parts(file)

    def __repr__(self) -> str:
        return f"SceneClassifier({self.card.system or self.card.kind}: {', '.join(self.classes)})"


def _required(answer: np.ndarray | InputError) -> np.ndarray:
    if isinstance(answer, InputError):
        raise answer
    return answer


def _prediction(file: Path, answer: np.ndarray | InputError) -> Prediction:
    if isinstance(answer, InputError):
        return Prediction(printable(file), None, str(answer))
    return Prediction(printable(file), answer)


def audio_blocks(audio: Any, sample_rate: int | None = None) -> Iterator[Block]:
    """The blocks of a file, or of a waveform with its sample rate."""
    if isinstance(audio, str | os.PathLike):
        return decode_blocks(audio)
    if sample_rate is None:
        raise InputError("A waveform needs its sample rate: pass sample_rate.")
    return waveform_blocks(audio, sample_rate)


def probability_table(leading: dict[str, Any], probabilities: Any, classes: Sequence[str]) -> pd.DataFrame:
    """Some columns, then one for each class; a class named like one of those is headed `p(NAME)`."""
    headers = [f"p({name})" if name in leading else name for name in classes]
    return pd.concat(
        [pd.DataFrame(leading), pd.DataFrame(np.asarray(probabilities), columns=headers)], axis=1
    )
