"""The quick setting: every system in small, so that an experiment takes minutes on a CPU."""

from dataclasses import replace

from asc_keras.systems.classical import GmmRecipe, SvmHmmRecipe
from asc_keras.systems.system import Network, System
from asc_keras.systems.table import get_system

QUICK_CLIPS = 750
QUICK_NOTE = (
    f"Quick setting: narrow networks, short crops, few epochs, and at most about {QUICK_CLIPS} clips. "
    "These scores show how the experiment works; they say little about the full-length systems."
)
_CROP = 32
_EPOCHS = 6
_CURVE_EPOCHS = 15
_NARROWING = {"resnet": 6, "alexnet": 6, "scene_cnn": 2}
_LEAST_RATE = 2e-3  # a hundred steps at AlexNet's own rate learn next to nothing


def quick_system(system: str | System) -> System:
    """A system cut down to train in seconds. A builder of your own keeps its width and its crop."""
    system = get_system(system)
    recipe, builder = system.recipe, system.builder
    if isinstance(recipe, SvmHmmRecipe):
        return system.with_recipe(iterations=3, frame_step=16, selection_pieces=200, costs=recipe.costs[-1:])
    if isinstance(recipe, GmmRecipe):
        return system.with_recipe(components=min(recipe.components, 4), frame_step=16)
    if isinstance(builder, Network):
        system = system.with_recipe(crop=min(recipe.crop or _CROP, _CROP))
        if builder.name in _NARROWING:
            width = builder.options.get("width", 1) / _NARROWING[builder.name]
            system = replace(system, builder=Network(builder.name, {**builder.options, "width": width}))
    epochs = _CURVE_EPOCHS if recipe.score_each_epoch else _EPOCHS
    return system.with_recipe(
        epochs=min(recipe.epochs or epochs, epochs),
        crops_per_piece=min(recipe.crops_per_piece, 20),
        learning_rate=max(recipe.learning_rate, _LEAST_RATE),
    )
