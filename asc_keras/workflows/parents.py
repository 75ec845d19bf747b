"""A saved model that a training builds on: the start of a fine-tuning, or a teacher."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.data.splits import Split, recording_groups
from asc_keras.errors import InputError
from asc_keras.features.extraction import Target, extract_stores
from asc_keras.features.precomputed import holds_stacks
from asc_keras.features.store import FeatureStore
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.systems.system import System
from asc_keras.training.data import TrainingData
from asc_keras.training.guidance import Guidance
from asc_keras.workflows.evaluate import store_for_model
from asc_keras.workflows.features import store_for, target_for


class Parent:
    """The model that is fine-tuned. `digest` identifies it, so that a run resumes with no other."""

    role = "parent"

    def __init__(self, classifier: SceneClassifier, digest: str) -> None:
        self.classifier, self.digest = classifier, digest

    def claim(self) -> dict[str, Any]:
        return {"role": self.role, "system": self.classifier.card.system, "digest": self.digest[:16]}

    def store_for(self, system: System, source: pd.DataFrame | FeatureStore, folder: Path) -> FeatureStore:
        """The features to train on, once it is known that this model takes them."""
        if isinstance(source, pd.DataFrame) and not holds_stacks(source):
            _ = self.classifier.settings  # a model that takes no audio is refused before the long work
        return store_for_model(self.classifier, store_for(system, source, folder), folder)

    def unheard(self, split: Split, clips: pd.DataFrame) -> Split:
        """The split without the held-out clips whose recordings this model was trained on."""
        groups = recording_groups(clips)
        heard = np.isin(groups, groups[clips["digest"].isin(self.classifier.trained_on)])
        validation, test = (rows[~heard[rows]] for rows in (split.validation, split.test))
        if len(split.test) and not len(test):
            raise InputError(
                f"The {self.role} was trained on every test recording"
                f"{f' of fold {split.fold}' * (split.fold is not None)}, so a score would mean nothing. "
                f"Choose the fold that the {self.role} was tested on, or final (--final) for no scores."
            )
        dropped = np.setdiff1d(np.r_[split.validation, split.test], np.r_[validation, test])
        notes = []
        if len(dropped):
            notes.append(
                f"{len(dropped)} held-out clips are left out: the {self.role} heard their recordings."
            )
        if len(test) and not self.classifier.trained_on:
            notes.append(
                f"It is not known what the {self.role} was trained on, so the scores may be too high."
            )
        return replace(
            split,
            validation=validation,
            test=test,
            left_out=np.r_[split.left_out, dropped],
            notes=(*split.notes, *notes),
        )

    def guidance(self, store: FeatureStore, data: TrainingData) -> Guidance:
        return Guidance(
            start=self.classifier.model, same_classes=self.classifier.card.classes == data.classes
        )


class Teacher(Parent):
    """Any model that knows the student's classes. It may take other features than the student."""

    role = "teacher"

    def store_for(self, system: System, source: pd.DataFrame | FeatureStore, folder: Path) -> FeatureStore:
        clips = source if isinstance(source, pd.DataFrame) else source.clips
        if unknown := sorted(set(clips["scene_label"]) - set(self.classifier.classes)):
            raise InputError(f"The teacher does not know these classes: {', '.join(unknown)}.")
        if isinstance(source, pd.DataFrame) and not holds_stacks(source):
            own = Target(folder.with_name("teacher-features"), self.classifier.settings)
            source, self._store = extract_stores(source, [target_for(system, source, folder), own])
            return store_for(system, source, folder)
        try:
            self._store = super().store_for(system, source, folder)
        except InputError as error:
            hint = "Where teacher and student take different features, the source must be audio."
            raise InputError(f"{error}\n{hint}") from error
        return self._store

    def guidance(self, store: FeatureStore, data: TrainingData) -> Guidance:
        """Each piece gets the teacher's answer for its whole clip. Only training clips are asked about."""
        clips, of_piece = np.unique(data.pieces.clips, return_inverse=True)
        row_of = {digest: row for row, digest in enumerate(self._store.clips["digest"])}
        rows = store.clips["digest"].iloc[clips].map(row_of)
        if rows.isna().any():
            name = store.clips["filename"][rows.index[rows.isna()][0]]
            raise InputError(f"{name} cannot be read with the teacher's settings; leave it out.")
        answers = self.classifier.predict_store(self._store, rows.to_numpy(int))
        columns = [self.classifier.classes.index(name) for name in data.classes]
        return Guidance(teacher=answers[:, columns][of_piece])
