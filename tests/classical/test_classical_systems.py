import json
import subprocess
import sys

import numpy as np
import pytest

from asc_keras.classical.fitting import fit_classical
from asc_keras.classical.restoring import restore_classical
from asc_keras.errors import InputError
from asc_keras.features.descriptors import frame_descriptors
from asc_keras.systems.classical import GmmRecipe, SvmHmmRecipe

pytestmark = pytest.mark.filterwarnings("error")

ONE_POINT = {"costs": (10,), "gammas": (0.3,), "hmm_weights": (0.5,)}
RECIPES = {
    "svm-hmm": SvmHmmRecipe(selection="anova", states=2, **ONE_POINT),
    "svm": SvmHmmRecipe(selection=None, hmm=False, **ONE_POINT),
    "gmm": GmmRecipe(components=2),
}
each_recipe = pytest.mark.parametrize("name", RECIPES)


def pieces_of(labels, *, frames=40, seed=0):
    """Noise whose first eight descriptors rise, and swing wider, with the label."""
    pieces = np.random.default_rng(seed).normal(size=(len(labels), 42, frames, 1))
    steps = np.reshape(labels, (-1, 1, 1, 1))
    pieces[:, :8] = pieces[:, :8] * 2.0**steps + 5 * steps
    return pieces.astype(np.float16)


def fit(recipe, labels=(0, 1, 2) * 8, folds=None, *, pieces=None, num_classes=3):
    folds = np.arange(len(labels)) * 2 // len(labels) if folds is None else folds
    pieces = pieces_of(labels) if pieces is None else pieces
    return fit_classical(recipe, list(pieces), labels, folds, num_classes=num_classes, seed=0)


def answers(model, labels):
    return model.predict(pieces_of(labels, seed=1)).argmax(axis=1).tolist()


@pytest.fixture(scope="module")
def models():
    return {name: fit(recipe) for name, recipe in RECIPES.items()}


@each_recipe
def test_unseen_pieces_are_classified_whatever_their_batch(models, name):
    windows = pieces_of([2, 0, 1, 1], seed=1)
    together = models[name].predict(windows)
    assert (together[range(4), [2, 0, 1, 1]] > 0.6).all()
    np.testing.assert_allclose(together.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose([models[name].predict(w[None])[0] for w in windows], together, atol=1e-7)
    many = models[name].predict(np.tile(windows, (400, 1, 1, 1)))
    np.testing.assert_allclose(many[-4:], together, atol=1e-7)
    assert models[name].predict(windows[:0]).shape == (0, 3)


def test_backward_selection_and_the_search_end_to_end():
    model = fit(SvmHmmRecipe(selection_pieces=18, search_pieces=20))
    details = json.loads(json.dumps(model.details()))
    assert answers(model, [0, 1, 2]) == [0, 1, 2]
    assert len(details["descriptors"]) < 21
    assert details["C"] in (1, 10, 100)
    assert (model.kind, details["hmm_states"]) == ("svm-hmm", 4)


def test_the_search_passes_over_a_useless_gamma():
    model = fit(SvmHmmRecipe(selection=None, hmm=False, gammas=(1e4, 0.3, 1e5)))
    assert model.details()["gamma"] == 0.3


@each_recipe
def test_one_seed_gives_one_model(models, name):
    np.testing.assert_equal(fit(RECIPES[name]).arrays(), models[name].arrays())


def test_a_new_process_predicts_the_same_with_numpy_and_scipy_alone(models, tmp_path):
    windows = pieces_of([0, 1, 2], seed=1)
    for name, model in models.items():
        np.savez(tmp_path / f"{name}_{model.kind}", **model.arrays(), x=windows, y=model.predict(windows))
    code = """if True:
        import pathlib, sys, numpy as np
        from asc_keras.classical.restoring import restore_classical
        for path in pathlib.Path().glob("*.npz"):
            arrays = dict(np.load(path))
            model = restore_classical(path.stem.split("_")[1], arrays)
            print(np.abs(model.predict(arrays["x"]) - arrays["y"]).max() < 1e-7)
        print({"sklearn", "hmmlearn", "keras", "scipy.stats", "av", "pandas"} & set(sys.modules))
    """
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == ["True", "True", "True", "set()"], result.stderr


@each_recipe
def test_two_classes_and_one_without_pieces(name):
    model = fit(RECIPES[name], [0, 2] * 8)
    assert answers(model, [2, 0]) == [2, 0]
    assert model.predict(pieces_of([1]))[0, 1] == 0


@each_recipe
def test_classes_that_cannot_be_held_out_are_still_learnt(name):
    labels, folds = np.repeat([0, 1, 2, 3], 6), [0, 1] * 6 + [1] * 6 + [-1] * 6
    assert answers(fit(RECIPES[name], labels, folds, num_classes=4), [0, 1, 2, 3]) == [0, 1, 2, 3]


@pytest.mark.parametrize("recipe", [SvmHmmRecipe(), GmmRecipe()])
def test_one_piece_a_class_trains_and_says_what_it_left_out(recipe, messages):
    model = fit(recipe, [0, 1], [-1, -1])
    assert model.predict(pieces_of([0, 1])).argmax(axis=1).tolist() == [0, 1]
    assert "Too few recordings" in messages.text


@each_recipe
@pytest.mark.parametrize("frames", [1, 30])
def test_silent_and_one_frame_pieces(name, frames, caplog):
    labels = np.array([0, 1] * 4)
    pieces = pieces_of(labels, frames=frames)
    pieces[labels == 0] = frame_descriptors(np.zeros(1), 44_100)
    model = fit(RECIPES[name], labels, pieces=pieces)
    assert model.predict(pieces).argmax(axis=1).tolist() == labels.tolist()
    assert not caplog.records


@each_recipe
def test_every_damaged_array_is_refused(models, name):
    kind, arrays = models[name].kind, models[name].arrays()
    for key, array in arrays.items():
        for damaged in (array[None], np.full(array.shape, np.nan), array.astype("S8"), None):
            with pytest.raises(InputError, match="damaged"):
                restore_classical(kind, {k: v for k, v in (arrays | {key: damaged}).items() if v is not None})


@pytest.mark.parametrize(
    ("key", "value"),
    [("descriptors", 42), ("trained", 0), ("variances", 0), ("frame_step", 1.5), ("support_counts", -1)],
)
def test_values_out_of_range_are_refused(models, key, value):
    arrays = models["svm-hmm"].arrays()
    with pytest.raises(InputError, match=key):
        restore_classical("svm-hmm", arrays | {key: np.full(arrays[key].shape, value)})


def test_a_model_that_overflows_gives_an_error_not_nan(models):
    arrays = models["gmm"].arrays()
    with pytest.raises(InputError, match="damaged"):
        restore_classical("gmm", arrays | {"means": arrays["means"] * 1e300}).predict(pieces_of([0]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: restore_classical("forest", {}), "kind"),
        (lambda: fit(GmmRecipe(), [1, 1]), "two or more labels"),
        (lambda: fit(GmmRecipe(), [0, 1, 3]), "from 0 to 2"),
        (lambda: fit(GmmRecipe(), [0, 1], [0]), "a fold for each"),
        (lambda: fit(GmmRecipe(), [0, 1], pieces=np.zeros((2, 128, 9, 1))), "mono frame descriptors"),
        (lambda: fit(GmmRecipe(), [0, 1], pieces=np.full((2, 42, 9, 1), np.inf)), "not finite"),
        (lambda: SvmHmmRecipe(selection="forward"), "selection"),
        (lambda: SvmHmmRecipe(hmm_weights=(1,)), "hmm_weights"),
        (lambda: SvmHmmRecipe(whitening=1), "whitening"),
        (lambda: GmmRecipe(components=0), "components"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
