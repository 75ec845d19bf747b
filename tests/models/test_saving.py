import json
import shutil

import h5py
import numpy as np
import pytest
from support.audio_files import python

import asc_keras as asc
from asc_keras.backend import keras
from asc_keras.models.card import ModelCard
from asc_keras.models.saving import network_bytes
from asc_keras.training.data import TrainingData
from asc_keras.training.networks import build_network

PLAIN_KERAS = """
import pathlib, sys
sys.modules["asc_keras"] = None
import keras, numpy as np
for path in pathlib.Path().glob("*.h5"):
    np.save(path.with_suffix(".npy"), keras.models.load_model(path)(np.load("windows.npy")))
"""


def test_every_network_opens_in_plain_keras(tiny_store, tiny_run, tmp_path):
    data = TrainingData.of(tiny_store, np.arange(len(tiny_store)))
    card = asc.load_classifier(tiny_run.folder).card
    windows = np.stack([piece[:, : card.window] for piece in data.pieces[:2]], dtype=np.float32)
    np.save(tmp_path / "windows.npy", windows)
    expected = {"default": asc.load_classifier(tiny_run.folder).model(windows)}
    shutil.copy(tiny_run.model_path, tmp_path / "default.h5")
    for name, builder in {
        "resnet-k1-dd": asc.Network("resnet", {"width": 0.125}),
        "alexnet": asc.Network("alexnet", {"width": 0.125}),
        "small-cnn-lstm": asc.SYSTEMS["small-cnn-lstm"].builder,
    }.items():
        model = build_network(builder, asc.SYSTEMS[name].recipe, data, card)
        (tmp_path / f"{name}.h5").write_bytes(network_bytes(model, card))
        expected[name] = model(windows)
    result = python("-c", PLAIN_KERAS, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    for name, probabilities in expected.items():
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), probabilities, atol=1e-5)


def test_layout_of_format_1(tiny_run):
    with h5py.File(tiny_run.model_path) as file:
        card, config = json.loads(file.attrs["asc_keras"]), file.attrs["model_config"]
        assert set(file) == {"model_weights", "trained_on"}
    assert " ".join(card) == "format_version classes features bands channels window hop pooling kind system"
    assert (card["format_version"], card["classes"]) == (1, ["bus", "park", "street_traffic"])
    assert not any(word in config for word in ("bfloat16", "renorm", "input_axes", "Fused"))


def with_layer(file, **changes):
    config = json.loads(file.attrs["model_config"])
    config["config"]["layers"][1].update(changes)
    file.attrs["model_config"] = json.dumps(config)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.attrs.pop("asc_keras"), "was not saved by asc_keras"),
        (lambda file: file.attrs.modify("asc_keras", '{"format_version": 2}'), "newer asc_keras"),
        (lambda file: file.update(link=h5py.ExternalLink("other.h5", "/")), "links"),
        (lambda file: file.create_dataset("out", (4,), "u1", external=[("other.bin", 0, 4)]), "other files"),
        (lambda file: file.create_dataset("bomb", (2**40,), "u1", chunks=(1024,)), "above the limit"),
        (lambda file: with_layer(file, class_name="Lambda"), "Lambda, which is not a stock"),
        (lambda file: with_layer(file, class_name="TFSMLayer"), "not a stock"),
        (lambda file: with_layer(file, class_name="StringLookup"), "not a stock"),
        (lambda file: with_layer(file, module="os"), "not a stock"),
        (lambda file: with_layer(file, class_name="Dense", config={"units": 10**9}), "above the limit"),
        (lambda file: file.pop("model_weights"), "Keras cannot load"),
    ],
)
def test_a_strangers_file_is_checked(tiny_run, tmp_path, change, cause):
    path = shutil.copy(tiny_run.model_path, tmp_path / "stranger.h5")
    with h5py.File(path, "r+") as file:
        change(file)
    with pytest.raises(asc.InputError, match=cause) as raised:
        asc.load_classifier(path)
    assert "stranger.h5" in str(raised.value)


def test_a_network_that_would_not_load_is_not_saved():
    x = keras.Input((4, 4, 1))
    model = keras.Model(x, keras.layers.Dense(2)(keras.layers.Flatten()(x + x)))
    with pytest.raises(asc.InputError, match="not a stock Keras layer"):
        network_bytes(model, ModelCard(("a", "b"), None, 4, 1, 4, 4))


def test_a_users_own_model_is_not_scored_on_its_training_clips(tiny_store, tmp_path):
    head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(3, activation="softmax")]
    model = keras.Sequential([keras.Input(tiny_store.piece_shape), *head])
    path = asc.save_classifier(model, tmp_path / "own.h5", store=tiny_store, fold=2)
    tested = tiny_store.clips["filename"][asc.split_clips(tiny_store.clips, fold=2).test]
    assert asc.evaluate(path, tiny_store).predictions["filename"].tolist() == tested.tolist()
