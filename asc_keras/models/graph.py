"""Rewiring functional models."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from asc_keras.backend import keras
from asc_keras.errors import InputError


class Call(NamedTuple):
    layer: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    output: Any


def functional(model: keras.Model) -> keras.Model:
    return keras.Model(model.inputs[0], model.outputs[0]) if isinstance(model, keras.Sequential) else model


def reserve_names(model: keras.Model) -> None:
    """Keras numbers new layers by its own count, which knows nothing of those loaded from a file."""
    highest: dict[str, int] = {}
    for layer in model.layers:
        if parts := re.fullmatch(r"(.+?)(?:_(\d{1,4}))?", layer.name):
            highest[parts[1]] = max(highest.get(parts[1], 0), int(parts[2] or 0))
    for stem, number in highest.items():
        while keras.backend.get_uid(stem) <= number:
            pass


def calls(model: keras.Model, x: Any) -> list[Call]:
    """Apply a model's own layers to the symbolic tensor `x`, in order."""
    steps = []

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        steps.append(Call(layer, args, kwargs, layer(*args, **kwargs)))
        return steps[-1].output

    model = functional(model)
    inputs = keras.tree.pack_sequence_as(model.input, [x])
    keras.models.clone_model(model, inputs, clone_function=lambda layer: layer, call_function=call)
    return steps


def walk(model: keras.Model, x: Any) -> list[tuple[Any, Any, Any]]:
    """Each of `calls` as its layer, its first input and its output."""
    return [(call.layer, call.args[0], call.output) for call in calls(model, x)]


def replay(model: keras.Model, x: Any) -> Any:
    """`model(x)`, but without nesting the model in whatever is built from the result."""
    return walk(model, x)[-1][2]


def logits(model: keras.Model, x: Any) -> Any:
    """Like `replay`, but stopping short of the model's final softmax."""
    layer, inputs, _ = walk(model, x)[-1]
    if isinstance(layer, keras.layers.Activation | keras.layers.Softmax):
        return inputs
    if not isinstance(layer, keras.layers.Dense):
        raise InputError(
            f"Expected a network that ends in a softmax or Dense layer, not {type(layer).__name__}."
        )
    linear = keras.layers.Dense.from_config({**layer.get_config(), "activation": None})
    output = linear(inputs)
    linear.set_weights(layer.get_weights())
    return output


def rebuilt(model: keras.Model, make_layer: Callable[[Any, dict[str, Any]], Any]) -> keras.Model:
    """A copy of a model and its weights, with each layer made by `make_layer(layer, its config)`."""
    copy = keras.models.clone_model(
        model, clone_function=lambda layer: make_layer(layer, layer.get_config()), recursive=True
    )
    copy.set_weights(model.get_weights())
    return copy


def in_float32(model: keras.Model) -> keras.Model:
    """The model, or a copy of it if any layer has another dtype policy, which a file would keep."""
    if all(layer.dtype_policy.name == "float32" for layer in model.layers):
        return model
    return rebuilt(model, lambda layer, config: type(layer).from_config({**config, "dtype": "float32"}))
