"""The one table of named systems."""

import difflib
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from asc_keras.audio.deformations import Deformation
from asc_keras.errors import InputError
from asc_keras.features.augmentations import (
    BandShift,
    FreqMixStyle,
    FrequencyMask,
    RandomFrequencyResponse,
    RandomNoiseFloor,
)
from asc_keras.features.settings import FeatureSettings
from asc_keras.systems.classical import PAPER_DESCRIPTORS, GmmRecipe, SvmHmmRecipe
from asc_keras.systems.system import Network, Recipe, System

THESIS_FEATURES = FeatureSettings()
THESIS_ALPHA = 0.4
RESNET_ALPHAS = (0.1, 0.4, 0.7, 1, 4, 7)
ALEXNET_ALPHAS = (0.1, 0.4, 0.7, 1, 4, 7, 10, 12)


def _ours() -> Iterator[System]:
    recipe = Recipe(
        epochs=None,
        optimizer="adamw",
        learning_rate=3e-3,
        weight_decay=0.05,
        crop=64,
        audible_crops=True,
        channel_swap=True,
        balance_classes=True,
        mixup_alpha=0.4,
        standardise=True,
        augmentations=(BandShift(),),
        windows="piece",
        statistics=True,
    )
    default = System(
        "default",
        None,
        Network("scene_cnn"),
        recipe,
        "a small CNN with calibrated statistics, quick on a CPU",
    )
    yield default
    microphones = BandShift(), RandomFrequencyResponse(), FreqMixStyle(), RandomNoiseFloor()
    robust = default.with_recipe("robust", augmentations=microphones, statistics_copies=3)
    yield replace(robust, description="the default, for recordings from devices that training never heard")


def _thesis() -> Iterator[System]:
    recipe = Recipe(
        epochs=250,
        optimizer="sgd",
        learning_rate=0.1,
        schedule="restarts",
        crop=400,
        channel_swap=True,
        windows="piece",
    )
    for k in (1, 2):
        plain = System(
            f"resnet-k{k}", THESIS_FEATURES, Network("resnet", {"blocks": k}), recipe, f"ResNet, k = {k}"
        )
        with_deltas = plain.with_recipe(f"{plain.name}-dd", deltas="difference")
        for system in (plain, replace(with_deltas, description=f"{plain.description}, deltas")):
            yield system
            yield _mixed(system, "mix", THESIS_ALPHA)
        if k == 1:
            yield from (_mixed(plain, f"a{alpha}", alpha) for alpha in RESNET_ALPHAS)
    recipe = Recipe(epochs=20, learning_rate=2e-4, schedule="halving", crop=128, mono=True, standardise=True)
    alexnet = System("alexnet", THESIS_FEATURES, Network("alexnet"), recipe, "AlexNet")
    yield alexnet
    yield _mixed(alexnet, "mix", THESIS_ALPHA)
    yield from (_mixed(alexnet, f"a{alpha}", alpha) for alpha in ALEXNET_ALPHAS)
    yield _mixed(alexnet, "a4-b7", 4, 7)


def _mixed(system: System, suffix: str, alpha: float, beta: float | None = None) -> System:
    mixed = system.with_recipe(f"{system.name}-{suffix}", mixup_alpha=alpha, mixup_beta=beta)
    return replace(mixed, description=f"{system.description}, mixup with Beta({alpha}, {beta or alpha})")


def _second_paper() -> Iterator[System]:
    for name, recipe, description in (
        ("svm-hmm", SvmHmmRecipe(), "SVM on descriptor statistics and HMM scores, with backward selection"),
        ("svm-hmm-anova", SvmHmmRecipe(selection="anova"), "the same with ANOVA selection"),
        ("svm-hmm-all", SvmHmmRecipe(selection=None), "the same without selection"),
        ("svm", SvmHmmRecipe(hmm=False), "the same with selection, but without HMMs"),
        ("svm-all", SvmHmmRecipe(selection=None, hmm=False), "the same without either"),
        ("gmm-baseline", GmmRecipe(), "a Gaussian mixture a class, on MFCCs with deltas"),
    ):
        yield System(name, PAPER_DESCRIPTORS, None, recipe, description)
    log_mel = replace(PAPER_DESCRIPTORS, kind="log-mel")
    frames = Recipe(
        epochs=40, batch_size=256, schedule="constant", crop=5, crops_per_piece=100, standardise=True
    )
    yield System("mlp-baseline", log_mel, Network("mlp"), frames, "a small MLP on five frames of 40 bands")
    copies = Deformation("noise", 20), Deformation("resample", 16_000)
    whole = Recipe(epochs=10, schedule="constant", standardise=True, deformations=copies)
    for name, lstm in (("small-cnn", False), ("small-cnn-lstm", True)):
        description = "four convolutions of five kernels" + ", then a bidirectional LSTM" * lstm
        yield System(
            name, replace(log_mel, bands=128), Network("small_cnn", {"lstm": lstm}), whole, description
        )


def _cp_mobile() -> System:
    features = FeatureSettings(
        sample_rate=32_000,
        channels=1,
        fft_size=4096,
        window_size=3072,
        window="hann",
        hop=500,
        bands=256,
        mel_scale="htk",
        normalise=False,
        floor=1e-5,
    )
    recipe = Recipe(
        epochs=60,
        optimizer="adamw",
        learning_rate=5e-3,
        weight_decay=1e-4,
        crop=65,
        augmentations=(FreqMixStyle(), FrequencyMask(width=48 / 256)),
    )
    return System(
        "cp-mobile", features, Network("cp_mobile"), recipe, "the DCASE 2024 low-complexity baseline"
    )


SYSTEMS = {system.name: system for system in (*_ours(), *_thesis(), *_second_paper(), _cp_mobile())}


def get_system(system: str | System) -> System:
    """A system by name. A `System` is returned as it is."""
    if isinstance(system, System):
        return system
    name = system.strip().lower()
    if name not in SYSTEMS:
        close = difflib.get_close_matches(name, SYSTEMS)
        hint = f"Did you mean {' or '.join(close)}?" if close else "`asc-keras systems` lists them."
        raise InputError(f"There is no system named {system!r}. {hint}")
    return SYSTEMS[name]


def list_systems() -> pd.DataFrame:
    rows = [(system.name, system.description) for system in SYSTEMS.values()]
    return pd.DataFrame(rows, columns=["name", "description"]).set_index("name")
