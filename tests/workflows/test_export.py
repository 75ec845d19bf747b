import hashlib
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from support.small_systems import SMALL, small_network

import asc_keras as asc
from asc_keras.cli import main
from asc_keras.inference import conversion
from asc_keras.inference.keras_engine import KerasEngine
from asc_keras.models.card import ModelCard
from asc_keras.models.saving import network_bytes

pytest.importorskip("ai_edge_litert")
onnx = pytest.importorskip("onnx")


@pytest.fixture(scope="module")
def small_run(tiny_clips, tmp_path_factory):
    return asc.train(tiny_clips, tmp_path_factory.mktemp("small") / "run", system=SMALL)


@pytest.fixture(scope="module", params=["litert", "onnx"])
def exported(request, small_run, tmp_path_factory):
    name = {"litert": "model.tflite", "onnx": "model.onnx"}[request.param]
    return asc.export_model(small_run.folder, tmp_path_factory.mktemp("out") / name, format=request.param)


def probabilities(model, store):
    return asc.load_classifier(model).predict_store(store, range(len(store)))


def test_an_export_predicts_and_is_scored_like_its_original(exported, small_run, tiny_store):
    expected = probabilities(small_run.folder, tiny_store)
    np.testing.assert_allclose(probabilities(exported.path, tiny_store), expected, atol=1e-4)
    result = asc.evaluate(exported.path, tiny_store)
    assert result.left_out == small_run.metrics["clips"]["train"]
    assert result.scores.accuracy == small_run.scores.accuracy
    card = json.loads(exported.card_path.read_text())
    assert (card["classes"], card["features"]) == (small_run.classes, small_run.metrics["features"])
    assert asc.count_complexity(exported.path) == asc.count_complexity(small_run.folder)


def test_threads_get_their_own_answers(exported):
    classifier = asc.load_classifier(exported.path)
    batches = np.random.default_rng(0).normal(-8, 3, (32, 4, *classifier.card.window_shape)).astype("f")
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(classifier.engine, batches))
    np.testing.assert_array_equal(together, [classifier.engine(batch) for batch in batches])


def test_predicting_is_quiet_and_imports_no_tensorflow(exported, tiny_clips):
    script = "import sys; sys.modules.update(tensorflow=None, keras=None); import asc_keras.__main__"
    clip = asc.load_clips(tiny_clips)["path"][0]
    command = [sys.executable, "-c", script, "predict", exported.path, clip, "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert re.sub(r"Predicting:.*", "", result.stderr).strip() == ""
    assert json.loads(result.stdout)["label"] == asc.predict(exported.path, clip)["label"][0]


def test_a_lost_card_or_a_changed_file_is_named(exported, tmp_path):
    copy = Path(shutil.copy(exported.path, tmp_path))
    with pytest.raises(asc.InputError, match=r"\.json is missing"):
        asc.load_classifier(copy)
    shutil.copy(exported.card_path, tmp_path)
    copy.write_bytes(b"not a model")
    with pytest.raises(asc.InputError, match="is not the model that"):
        asc.load_classifier(copy)
    replace_contents(copy, b"not a model")
    with pytest.raises(asc.InputError, match="cannot load"):
        asc.load_classifier(copy)


def replace_contents(path, contents):
    path.write_bytes(contents)
    card = Path(f"{path}.json")
    card.write_text(
        json.dumps(json.loads(card.read_text()) | {"sha256": hashlib.sha256(contents).hexdigest()})
    )


def test_onnx_with_its_weights_in_another_file_is_refused(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = asc.export_model(small_run.folder, "model.onnx", format="onnx").path
    onnx.save(onnx.load(path), "split.onnx", save_as_external_data=True, location="weights.bin")
    replace_contents(path, Path("split.onnx").read_bytes())
    with pytest.raises(asc.InputError, match="keeps data in other files"):
        asc.load_classifier(path)


def test_only_the_same_export_may_stand_in_the_way(small_run, tmp_path, capfd):
    out = tmp_path / "model.tflite"
    first = asc.export_model(small_run.folder, out)
    assert capfd.readouterr() == ("", "Converting small.\n")
    assert asc.export_model(small_run.folder, out) == first
    out.unlink()
    assert asc.export_model(small_run.folder, out).bytes > 0
    with pytest.raises(asc.InputError, match="of another export"):
        asc.export_model(small_run.folder, out, int8=True)
    for name in ("mine.tflite", "other.tflite.json"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(asc.InputError, match="would be overwritten"):
            asc.export_model(small_run.folder, tmp_path / name.removesuffix(".json"))
        assert (tmp_path / name).read_text() == "mine"


def test_an_export_that_differs_leaves_nothing(small_run, tmp_path, monkeypatch):
    convert = conversion.to_litert
    monkeypatch.setattr(
        conversion, "to_litert", lambda _, card: convert(small_network(card.window_shape, 3), card)
    )
    with pytest.raises(asc.InputError, match="was not written"):
        asc.export_model(small_run.folder, tmp_path / "model.tflite")
    assert list(tmp_path.iterdir()) == []


def test_int8_is_calibrated_on_training_clips_alone(small_run, tiny_store, tmp_path, monkeypatch):
    seen, convert = [], conversion.to_litert

    def spy(model, card, *, calibration=None):
        seen.extend(calibration)
        return convert(model, card, calibration=calibration)

    monkeypatch.setattr(conversion, "to_litert", spy)
    out = tmp_path / "model.tflite"
    result = CliRunner().invoke(main, ["export", str(small_run.folder), "--out", str(out), "--int8"])
    assert f"{out}: int8," in result.stdout
    split = asc.split_clips(tiny_store.clips)
    frames = {frame.tobytes() for row in split.train for frame in tiny_store.stack(row).swapaxes(0, 1)}
    assert len(seen) == len(split.train)
    assert all(window[:, 0].astype(np.float16).tobytes() in frames for window in seen)
    shifts = np.abs(probabilities(out, tiny_store) - probabilities(small_run.folder, tiny_store))
    assert shifts.mean() < 0.02


def test_int8_without_training_clips_is_refused(small_run, tiny_clips, tmp_path):
    model, out = shutil.copy(small_run.model_path, tmp_path), tmp_path / "model.tflite"
    with pytest.raises(asc.InputError, match="--source"):
        asc.export_model(model, out, int8=True)
    clips = asc.load_clips(tiny_clips)
    with pytest.raises(asc.InputError, match="none of the clips"):
        asc.export_model(model, out, int8=True, source=clips.iloc[asc.split_clips(clips).test])


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("model.onnx", {}, r"must end in \.tflite"),
        ("model.onnx", {"format": "onnx", "int8": True}, "litert format only"),
        ("model.pb", {"format": "pb"}, "Expected format"),
    ],
)
def test_options_that_disagree_are_refused(name, options, cause, tmp_path):
    with pytest.raises(asc.InputError, match=cause):
        asc.export_model("runs/any", tmp_path / name, **options)


def test_a_missing_extra_is_named(small_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(asc.InputError, match=r"pip install .\.\[export\]"):
        asc.export_model(small_run.folder, tmp_path / "model.tflite")


@pytest.mark.slow
def test_the_default_keeps_its_answers_in_every_export(tiny_run, tiny_store, tmp_path):
    expected = probabilities(tiny_run.folder, tiny_store)
    wide = asc.export_model(tiny_run.folder, tmp_path / "wide.onnx", format="onnx")
    narrow = asc.export_model(tiny_run.folder, tmp_path / "narrow.tflite", int8=True, source=tiny_store)
    np.testing.assert_allclose(probabilities(wide.path, tiny_store), expected, atol=1e-3)
    np.testing.assert_allclose(probabilities(narrow.path, tiny_store), expected, atol=0.02)
    assert narrow.precision == "int8 weights"
    assert narrow.bytes < 0.6 * wide.bytes


@pytest.mark.slow
@pytest.mark.parametrize(
    "network",
    [
        asc.Network("resnet", {"width": 0.2}),
        asc.Network("alexnet", {"width": 0.1, "groups": 1}),
        asc.Network("mlp"),
        asc.Network("small_cnn", {"lstm": True}),
        asc.Network("cp_mobile"),
    ],
    ids=lambda network: network.name,
)
def test_every_network_exports(network, tmp_path):
    card = ModelCard(("a", "b", "c"), None, 32, 2, 33, 16)
    model = network(card.window_shape, 3)
    original = asc.SceneClassifier(card, KerasEngine(model, card, exact=True))
    stack = np.random.default_rng(1).normal(size=(32, 80, 2))
    for format, name in (("litert", "model.tflite"), ("onnx", "model.onnx")):
        found = asc.load_classifier(asc.export_model(original, tmp_path / name, format=format).path)
        np.testing.assert_allclose(found.predict_stack(stack), original.predict_stack(stack), atol=1e-4)


@pytest.mark.slow
def test_the_documented_snippet_reproduces_predict_without_the_package(small_run, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "reuse.md").read_text(encoding="utf-8")
    snippet = next(code for code in re.findall(r"```python\n(.*?)```", page, re.S) if "predict_alone" in code)
    small = asc.load_classifier(small_run.folder)
    features = replace(small.settings, window="hann", window_size=1000, mel_scale="htk", normalise=False)
    other = tmp_path / "other.h5"
    other.write_bytes(network_bytes(small.model, replace(small.card, pooling="log-mean", features=features)))
    rate, hop, rng = small.settings.sample_rate, small.settings.hop, np.random.default_rng(0)
    files = []
    for frames, channels in ((9, 1), (33, 2), (34, 3)):  # repeated; a remainder too short; one long enough
        files.append(str(tmp_path / f"{frames}.wav"))
        samples = (frames - 1) * hop + 5
        asc.save_wav(files[-1], rng.normal(size=(channels, samples)) * np.geomspace(1e-3, 0.1, samples), rate)
    cases = [(str(model), file) for model in (small_run.model_path, other) for file in files]
    script = (
        f"import sys; sys.modules['asc_keras'] = None\n{snippet}\n"
        f"print(json.dumps([list(predict_alone(*case).values()) for case in {cases!r}]))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    expected = [asc.predict(*case)[small.classes].iloc[0] for case in cases]
    np.testing.assert_allclose(np.log(json.loads(result.stdout)), np.log(expected), atol=2e-3)
