"""Opening any saved model as a `SceneClassifier`, and saving a network of one's own as one."""

import hashlib
from pathlib import Path
from typing import Any

from asc_keras.errors import InputError
from asc_keras.features.store import FeatureStore, open_features
from asc_keras.files import PathLike, as_path, file_digest, short_digest, write_bytes
from asc_keras.inference.batching import Engine
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.exported import is_export, open_export
from asc_keras.models.card import ModelCard
from asc_keras.models.container import ModelFile, read_model_file

MODEL_NAME = "model.h5"


def load_classifier(model: PathLike | SceneClassifier, *, exact: bool = False) -> SceneClassifier:
    """Open a `model.h5`, the one in a run folder, or an export. Loading runs no code from the file.

    A heavy network runs in the device's lower precision, which moves probabilities in the second or
    third decimal; `exact` keeps float32. An export (`.tflite` or `.onnx`) runs without TensorFlow.
    """
    if isinstance(model, SceneClassifier):
        return model
    path = model_path(model)
    if is_export(path):
        return open_export(path)
    file = read_model_file(path)
    return SceneClassifier(file.card, _engine(file, exact=exact), trained_on=file.trained_on)


def load_network_classifier(model: PathLike | SceneClassifier, job: str) -> SceneClassifier:
    """A float32 classifier with a Keras network inside, which `job` needs."""
    name = "this model" if isinstance(model, SceneClassifier) else model
    if not isinstance(model, SceneClassifier) and is_export(model):
        raise InputError(f"{job} needs the original {MODEL_NAME}, but {name} is an export.")
    classifier = load_classifier(model, exact=True)
    if not hasattr(classifier.engine, "model"):
        kind = "an export" if classifier.card.kind == "keras" else f"classical ({classifier.card.system})"
        raise InputError(f"{job} needs a Keras network, but {name} is {kind}.")
    return classifier


def model_digest(model: PathLike | SceneClassifier) -> str:
    """Identifies a model, wherever it lies."""
    if not isinstance(model, SceneClassifier):
        return file_digest(model_path(model))
    digest = hashlib.sha256(model.card.to_json().encode())
    if not hasattr(model.engine, "model"):
        return short_digest([digest.hexdigest(), sorted(model.trained_on)])
    for weight in model.model.get_weights():
        digest.update(weight.tobytes())
    return digest.hexdigest()


def model_path(model: PathLike) -> Path:
    path = as_path(model)
    if path.is_dir() and not (path / MODEL_NAME).exists():
        folds = sorted(path.glob(f"fold-*/{MODEL_NAME}"))
        raise InputError(
            f"{path} holds no {MODEL_NAME}." + (f" Choose a fold, such as {folds[0]}." if folds else "")
        )
    return path / MODEL_NAME if path.is_dir() else path


def _engine(file: ModelFile, *, exact: bool) -> Engine:
    if file.card.kind == "keras":
        from asc_keras.inference.keras_engine import KerasEngine
        from asc_keras.models.saving import load_network

        return KerasEngine(load_network(file), file.card, exact=exact)
    from asc_keras.classical.restoring import restore_classical

    try:
        model = restore_classical(file.card.kind, file.arrays)
        if model.num_classes != len(file.card.classes):
            raise InputError("Its arrays and its list of classes disagree.")
        return model.predict
    except InputError as error:
        raise InputError(f"{file.path} is damaged. {error}") from error


def save_classifier(
    model: Any,
    path: PathLike,
    *,
    store: FeatureStore | PathLike,
    split: str = "train",
    fold: int | None = None,
) -> Path:
    """Save a Keras model that you fitted on `make_dataset(store)`, so that `load_classifier` opens it.

    Give the `split` and `fold` that you gave there: `evaluate` then leaves those recordings out.
    """
    from asc_keras.data.splits import rows_of
    from asc_keras.models.saving import network_bytes
    from asc_keras.training.networks import require_usable

    store = open_features(store)
    rows = rows_of(store.clips, split, fold=fold)
    bands, piece_frames, channels = store.piece_shape
    window = model.inputs[0].shape[2] or piece_frames
    hop = window if window >= piece_frames else max(1, window // 2)
    card = ModelCard(tuple(store.classes), store.settings, bands, channels, window, hop, system=model.name)
    require_usable(model, card)
    write_bytes(as_path(path), network_bytes(model, card, store.clips["digest"].iloc[rows]))
    return as_path(path)
