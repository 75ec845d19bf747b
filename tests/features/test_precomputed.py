import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asc_keras as asc
from asc_keras import limits
from asc_keras.features.pickles import load_arrays

STACKS = np.random.default_rng(0).normal(size=(6, 40, 50)).astype(np.float16)
LABELS = np.array([0, 1, 2, 0, 1, 2])


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_array_pickles_of_every_protocol_are_read(tmp_path, protocol):
    value = {
        "x": STACKS,
        "f": np.asfortranarray(STACKS),
        "y": np.array(["a", "é"], object),
        "n": np.float32(2),
    }
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(value, protocol))
    np.testing.assert_equal(load_arrays(tmp_path / "a.pkl"), value)


def test_pickles_run_no_code(tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps(Touching()))
    np.save(tmp_path / "a.npy", np.array([Touching()]))
    for name in ("a.pkl", "a.npy"):
        with pytest.raises(asc.InputError, match=name):
            load_arrays(tmp_path / name)
    assert not (tmp_path / "touched").exists()


def test_a_pickle_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.pkl").open("wb") as file:
        file.truncate(limits.PICKLE_BYTES + 1)
    with pytest.raises(asc.InputError, match="above the limit"):
        load_arrays(tmp_path / "big.pkl")


def test_a_file_a_clip(tmp_path):
    np.save(tmp_path / "0.npy", STACKS[0])
    np.save(tmp_path / "1.npy", STACKS[1, :, :20, None])
    (tmp_path / "2.pkl").write_bytes(pickle.dumps(STACKS[2].astype(float)))
    np.save(tmp_path / "turned.npy", STACKS[3].T)
    manifest = pd.DataFrame(
        {"filename": ["0.npy", "1.npy", "2.pkl", "turned.npy"], "scene_label": list("abab")}
    )
    manifest.to_csv(tmp_path / "meta.csv", index=False)
    store = asc.extract_features(tmp_path, tmp_path / "store", system="resnet-k1")
    assert store.settings is None and store.piece_shape == (40, 50, 1)
    np.testing.assert_array_equal(store.stack(1)[..., 0], STACKS[1, :, :20])
    np.testing.assert_array_equal(store.stack(2)[..., 0], STACKS[2])
    assert "turned.npy has shape (50, 40, 1)" in store.skipped["cause"].item()


@pytest.mark.parametrize("form", ["tuple", "dict", "two files", "one-hot"])
def test_one_big_array(tmp_path, form):
    turned, options = STACKS.transpose(0, 2, 1), {}
    given = tmp_path / "all.pkl"
    if form == "two files":
        np.save(given := tmp_path / "x.npy", turned)
        np.save(options.setdefault("labels", tmp_path / "y.npy"), LABELS)
    else:
        forms = {
            "tuple": (turned, LABELS),
            "dict": {"X": turned, "y": LABELS},
            "one-hot": (turned, np.eye(3)[LABELS]),
        }
        given.write_bytes(pickle.dumps(forms[form]))
    store = asc.import_features(given, tmp_path / "store", axes="clips, frames, bands", **options)
    assert store.clips["scene_label"].tolist() == list("012012")
    np.testing.assert_array_equal([store.stack(row)[..., 0] for row in range(6)], STACKS)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"axes": "clips bands frames channels"}, "does not fit the axes"),
        ({"axes": "n f t"}, "Expected axes"),
        ({"labels": LABELS[:2]}, "6 stacks but 2"),
        ({"settings": asc.FeatureSettings()}, "40 bands"),
    ],
)
def test_refusals(tmp_path, options, cause):
    with pytest.raises(asc.InputError, match=cause):
        asc.import_features(STACKS, tmp_path, **{"axes": "clips bands frames", "labels": LABELS, **options})


def test_imported_features_are_never_overwritten(tmp_path):
    asc.import_features((STACKS, LABELS), tmp_path, axes="clips bands frames")
    with pytest.raises(asc.InputError, match="already holds other features"):
        asc.import_features((STACKS + 1, LABELS), tmp_path, axes="clips bands frames")
