import json

import pytest

import asc_keras as asc
from asc_keras.features.survey import AudioFormat


def test_the_thesis_has_23_distinct_systems_on_the_store_that_the_default_makes():
    thesis = [system for name, system in asc.SYSTEMS.items() if name.startswith(("resnet", "alexnet"))]
    assert len(thesis) == 25 and len({json.dumps(system.settings()) for system in thesis}) == 23
    tau = AudioFormat(48_000, 2, 10)
    assert {tau.settings(system.features) for system in thesis} == {
        tau.settings(asc.SYSTEMS["default"].features)
    }


def test_names_mean_what_they_say():
    system = asc.get_system("ResNet-k2-dd-mix")
    assert (system.builder.options, system.recipe.deltas, system.recipe.mixup_alpha) == (
        {"blocks": 2},
        "difference",
        0.4,
    )
    recipe = asc.get_system("alexnet-a4-b7").recipe
    assert (recipe.mixup_alpha, recipe.mixup_beta, recipe.epochs) == (4, 7, 20)


def test_mistakes_are_named():
    with pytest.raises(asc.InputError, match="Did you mean alexnet-mix"):
        asc.get_system("alexnet_mix")
    with pytest.raises(asc.InputError, match="svm-hmm has no epochs"):
        asc.get_system("svm-hmm").with_recipe(epochs=3)
