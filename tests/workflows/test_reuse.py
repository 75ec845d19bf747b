import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import rel_entr, softmax
from support.small_systems import SMALL

import asc_keras as asc
from asc_keras.backend import keras
from asc_keras.cli import main
from asc_keras.models.graph import replay
from asc_keras.training.distillation import distillation_loss, distillation_targets
from asc_keras.training.transfer import started_from

layers = keras.layers


@pytest.fixture(scope="module")
def parent(tiny_store, tmp_path_factory):
    return asc.train(tiny_store, tmp_path_factory.mktemp("parent"), system=SMALL)


@pytest.fixture(scope="module")
def two_classes(tiny_clips):
    clips = asc.load_clips(tiny_clips)
    return clips.assign(scene_label=np.where(clips["scene_label"] == "park", "calm", "loud"))


def kernels(run):
    model = asc.load_classifier(run.folder).model
    return [weight.numpy() for weight in model.trainable_weights if weight.name == "kernel"]


def test_fine_tuning_keeps_the_body_and_scores_only_unheard_recordings(parent, two_classes, tmp_path):
    unheard = two_classes["filename"].isin(parent.predictions["filename"])
    tested = unheard | (two_classes["identifier"] == two_classes["identifier"][~unheard].iloc[0])
    clips = two_classes.drop(columns="fold", errors="ignore").assign(split=np.where(tested, "test", "train"))
    options = {"epochs": 1, "learning_rate": 1e-7}
    run = asc.fine_tune(parent.folder, clips, tmp_path, **options)
    assert (run.classes, run.metrics["system"]) == (["calm", "loud"], "small-tuned")
    np.testing.assert_allclose(kernels(run)[0], kernels(parent)[0], atol=1e-5)
    assert set(run.predictions["filename"]) == set(parent.predictions["filename"])
    assert run.metrics["clips"]["left_out"] == 2
    assert "2 held-out clips are left out: the parent heard their recordings." in run.metrics["notes"]
    assert asc.load_classifier(run.folder).trained_on == asc.load_classifier(parent.folder).trained_on
    assert asc.fine_tune(parent.folder, clips, tmp_path, **options).metrics == run.metrics
    with pytest.raises(asc.InputError, match="other settings"):
        asc.fine_tune(asc.load_classifier(run.folder), clips, tmp_path, **options)


@pytest.mark.parametrize("job", [asc.fine_tune, asc.distil])
@pytest.mark.parametrize("fold", [2, "all"])
def test_a_fold_that_the_saved_model_trained_on_is_refused_before_training(
    job, fold, parent, tiny_store, tmp_path
):
    with pytest.raises(asc.InputError, match="trained on every test recording of fold 2"):
        job(parent.folder, tiny_store, tmp_path, system=SMALL, fold=fold)
    assert not list(tmp_path.rglob("run.json"))


@pytest.mark.slow
def test_the_default_is_fine_tuned_from_its_own_network(tiny_run, two_classes, tmp_path):
    clips = two_classes.groupby("scene_label").head(6)
    run = asc.fine_tune(tiny_run.folder, clips, tmp_path, epochs=1, learning_rate=1e-7, final=True)
    for found, expected in zip(kernels(run)[:-1], kernels(tiny_run)[:-1], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert asc.predict(run.folder, clips["path"])["label"].tolist() == clips["scene_label"].tolist()


@pytest.mark.parametrize("name", ["resnet", "cp_mobile"])
def test_a_network_that_starts_from_another_answers_like_it(name):
    def built(scale):
        stack = keras.Input((16, 17, 1))
        x = keras.layers.Rescaling(np.full((16, 1, 1), scale).tolist())(stack)
        network = asc.Network(name, {"width": 0.1} if name == "resnet" else {})((16, 17, 1), 3)
        return keras.Model(stack, replay(network, x))

    old, x = built(9.0), np.random.default_rng(0).normal(size=(2, 16, 17, 1)).astype("f")
    np.testing.assert_allclose(started_from(old, built(1.0), with_head=True)(x), old(x), atol=1e-6)
    assert not np.allclose(started_from(old, built(1.0), with_head=False)(x), old(x), atol=1e-6)


def test_the_distillation_loss_is_the_published_one():
    rng = np.random.default_rng(0)
    teacher, student, labels = (
        3 * rng.normal(size=(5, 4)),
        3 * rng.normal(size=(5, 4)),
        rng.integers(4, size=5),
    )
    divergence = rel_entr(softmax(teacher / 2, axis=1), softmax(student / 2, axis=1)).sum(axis=1)
    expected = -0.02 * np.log(softmax(student, axis=1)[range(5), labels]) + 0.98 * 4 * divergence
    targets = distillation_targets(np.eye(4)[labels], softmax(teacher, axis=1))
    found = distillation_loss(targets, softmax(student, axis=1).astype("f"))
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_student_with_other_features_follows_its_teacher_rather_than_the_labels(
    parent, tiny_clips, tmp_path
):
    clips = asc.load_clips(tiny_clips)
    swapped = clips.assign(scene_label=clips["scene_label"].replace({"bus": "park", "park": "bus"}))
    student = replace(SMALL, features=asc.FeatureSettings(sample_rate=16_000, hop=512, bands=32))
    run = asc.distil(parent.folder, swapped, tmp_path, system=student, epochs=12, final=True)
    taught, teacher = (asc.predict(one.folder, clips["path"])["label"] for one in (run, parent))
    assert (taught == teacher).mean() > 0.8
    assert asc.load_classifier(run.folder).card.bands == 32


def test_a_teacher_that_cannot_serve_is_refused(parent, two_classes, tiny_store, tmp_path):
    with pytest.raises(asc.InputError, match="does not know these classes: calm, loud"):
        asc.distil(parent.folder, two_classes, tmp_path)
    with pytest.raises(asc.InputError, match="the source must be audio"):
        asc.distil(parent.folder, tiny_store, tmp_path)
    with pytest.raises(asc.InputError, match="svm-hmm is a classical system"):
        asc.distil(parent.folder, tiny_store, tmp_path, system="svm-hmm")


def test_an_average_is_the_mean_and_has_heard_what_its_members_have(parent, tiny_store, tmp_path):
    other = asc.train(tiny_store, tmp_path / "other", system=SMALL, fold=2, epochs=1)
    models, out = [parent.folder, other.folder], tmp_path / "average.h5"
    assert CliRunner().invoke(main, ["average", *map(str, models), "--out", str(out)]).exit_code == 0
    *members, average = map(asc.load_classifier, [*models, out])
    expected = np.mean([member.predict_store(tiny_store, range(6)) for member in members], axis=0)
    np.testing.assert_allclose(average.predict_store(tiny_store, range(6)), expected, atol=1e-6)
    assert average.trained_on == set(tiny_store.clips["digest"])
    assert asc.average_models(models, out) == out
    with pytest.raises(asc.InputError, match="is not the average"):
        asc.average_models(models, parent.model_path)
    with pytest.raises(asc.InputError, match="fine-tune the members"):
        asc.fine_tune(out, tiny_store, tmp_path / "tuned")
    renamed = asc.SceneClassifier(replace(members[0].card, classes=("a", "b", "c")), members[0].engine)
    with pytest.raises(asc.InputError, match="cannot be averaged with .* classes"):
        asc.average_models([parent.folder, renamed], tmp_path / "mixed.h5")


def test_an_embedding_is_what_the_last_layer_reads(parent, tiny_clips, tmp_path):
    classifier, clip = asc.load_classifier(parent.folder), asc.load_clips(tiny_clips)["path"][0]
    body = keras.Model(classifier.model.inputs[0], classifier.model.layers[-1].input)
    windows = np.concatenate([batch for _, batch in classifier.window_batches(classifier.stack_parts(clip))])
    rows = np.asarray(body(windows))
    expected = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).mean(axis=0)
    result = CliRunner().invoke(main, ["embed", str(parent.folder), clip, str(tmp_path / "missing.wav")])
    assert result.exit_code == 1
    found = json.loads(result.stdout)["embedding"]
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-5)
    np.testing.assert_allclose(asc.embed(classifier, *asc.load_audio(clip)).iloc[0], found, atol=1e-5)


def test_loaded_layers_keep_their_names_beside_those_of_a_new_process(tiny_store, tiny_clips, tmp_path):
    keras.backend.clear_session()  # restarts the numbering of layers
    body = [layers.Conv2D(4, 3), layers.Rescaling(2.0), layers.GlobalAveragePooling2D()]
    own = keras.Sequential(
        [keras.Input((tiny_store.piece_shape[0], None, 1)), *body, layers.Dense(3, "softmax")]
    )
    own.save(tmp_path / "own.keras")
    keras.backend.clear_session()
    recipe = replace(asc.get_system("default").recipe, epochs=1, mono=True, standardise=True)
    system = replace(SMALL, builder=lambda *_: keras.models.load_model(tmp_path / "own.keras"), recipe=recipe)
    run = asc.train(tiny_store, tmp_path / "run", system=system)
    keras.backend.clear_session()
    vectors = asc.embed(run.folder, asc.load_clips(tiny_clips)["path"][:2])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_the_default_embeds_clips_near_others_of_their_scene(tiny_run, tiny_clips):
    clips = asc.load_clips(tiny_clips)
    vectors = asc.embed(tiny_run.folder, clips["path"]).to_numpy()
    places, labels = (clips[column].to_numpy(str) for column in ("identifier", "scene_label"))
    nearest = np.where(places[:, None] == places, -1, vectors @ vectors.T).argmax(axis=1)
    assert (labels[nearest] == labels).mean() > 0.9


@pytest.mark.slow
def test_a_classical_model_can_only_teach(tiny_clips, tmp_path):
    model = asc.train(tiny_clips, tmp_path / "gmm", system="gmm-baseline").folder
    for job in (
        lambda: asc.count_complexity(model),
        lambda: asc.embed(model, tiny_clips),
        lambda: asc.fine_tune(model, tiny_clips, tmp_path / "tuned"),
        lambda: asc.average_models([model, model], tmp_path / "average.h5"),
    ):
        with pytest.raises(
            asc.InputError, match=r"needs a Keras network, but .* is classical \(gmm-baseline\)"
        ):
            job()
    assert asc.distil(model, tiny_clips, tmp_path / "student", system=SMALL).scores.accuracy > 0.6
