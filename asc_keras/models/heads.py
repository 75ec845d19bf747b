"""A network's head, the last trained kernel before its class scores: finding, replacing and reading it."""

from typing import Any

from asc_keras.backend import keras
from asc_keras.errors import InputError
from asc_keras.models.graph import functional, walk
from asc_keras.systems.system import Shape


def only_head(model: keras.Model) -> Any:
    found = _heads(walk(model, keras.Input(model.inputs[0].shape[1:])))
    if len(found) != 1 or not isinstance(found[0][0], keras.layers.Dense | keras.layers.Conv2D):
        raise InputError(
            "Only a network that ends in one trained Dense or Conv2D layer can be fine-tuned. "
            "Of an average, fine-tune the members."
        )
    return found[0][0]


def has_statistics(model: keras.Model) -> bool:
    """Whether it has the default system's statistics experts."""
    return any(getattr(layer, "activation", None) is keras.activations.exponential for layer in model.layers)


def with_new_head(model: keras.Model, input_shape: Shape, num_classes: int) -> keras.Model:
    """A builder of untrained copies of `model`, for any number of classes."""
    head = only_head(model)
    width = {"units" if isinstance(head, keras.layers.Dense) else "filters": num_classes}
    model = functional(model)
    try:
        return keras.models.clone_model(
            model,
            keras.tree.pack_sequence_as(model.input, [keras.Input(input_shape)]),
            clone_function=lambda layer: type(layer).from_config(
                layer.get_config() | (width if layer is head else {})
            ),
        )
    except ValueError as error:
        raise InputError(
            f"This network takes {model.inputs[0].shape[1:]}, and cannot be rebuilt for {input_shape}."
        ) from error


def embedding_network(model: keras.Model, window_shape: Shape) -> keras.Model:
    """From a window to what the heads read, in parts of length 1.

    The default system's statistics are such parts too, as they enter their experts.
    """
    stack = keras.Input(window_shape)
    steps = walk(model, stack)
    parts = [inputs for _, inputs in _heads(steps)]
    parts += [output for layer, _, output in steps if isinstance(layer, keras.layers.UnitNormalization)]
    if not parts:
        raise InputError(
            "This network ends in no trained dense or convolution layer, so it has no embedding."
        )
    means = [keras.ops.mean(part, axis=tuple(range(1, len(part.shape) - 1))) for part in parts]
    return keras.Model(stack, keras.ops.concatenate([keras.ops.normalize(mean) for mean in means], axis=1))


def _heads(steps: list[tuple[Any, Any, Any]]) -> list[tuple[Any, Any]]:
    """Of the steps of `walk`, the trained kernels that no other follows, each with its input."""
    leading_out = {id(steps[-1][2])}
    found: list[tuple[Any, Any]] = []
    for layer, inputs, output in reversed(steps):
        if not any(id(one) in leading_out for one in keras.tree.flatten(output)):
            continue
        if not any("kernel" in weight.name for weight in layer.weights):
            leading_out |= {id(one) for one in keras.tree.flatten(inputs)}
        elif layer.trainable:
            found.insert(0, (layer, inputs))
    return found
