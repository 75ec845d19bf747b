"""What a network makes of a recording before it names a class, as one vector."""

import os
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.errors import InputError
from asc_keras.files import PathLike
from asc_keras.inference.classifier import Prediction, SceneClassifier
from asc_keras.inference.loading import load_network_classifier
from asc_keras.inference.windows import Pool
from asc_keras.progress import log


class _Direction(Pool):
    def result(self) -> np.ndarray:
        return (self.total / (np.linalg.norm(self.total) or 1)).astype(np.float32)


class _Embedder(SceneClassifier):
    """Reads recordings as a classifier does, but its engine gives embeddings."""

    def _new_pool(self) -> Pool:
        return _Direction("mean")


def embed(model: PathLike | SceneClassifier, audio: Any, sample_rate: int | None = None) -> pd.DataFrame:
    """A row of length 1 for each recording, indexed by `file`: the input of the network's last layer.

    `audio` is a file or folder, a list of those, or a waveform with its `sample_rate`. A file that
    cannot be read is named in a warning and gets a row of NaN.
    """
    classifier = load_network_classifier(model, "Embedding")

    from asc_keras.inference.keras_engine import KerasEngine
    from asc_keras.models.heads import embedding_network

    card = classifier.card
    network = embedding_network(classifier.model, card.window_shape)
    embedder = _Embedder(card, KerasEngine(network, card, exact=True))
    if sample_rate is not None or isinstance(audio, np.ndarray):
        found = [Prediction("waveform", embedder.pool(embedder.stack_parts(audio, sample_rate)))]
    else:
        found = list(embedder.predict_files([audio] if isinstance(audio, str | os.PathLike) else audio))
    if all(one.error for one in found):
        raise InputError(found[0].error if found else "There are no files to embed.")
    vectors = np.full((len(found), network.outputs[0].shape[1]), np.nan, np.float32)
    for vector, one in zip(vectors, found, strict=True):
        if one.error:
            log.warning("Skipped: %s", one.error)
        else:
            vector[:] = one.probabilities
    return pd.DataFrame(vectors, index=pd.Index([one.file for one in found], name="file"))
