"""Starting a network from what a saved one of the same build has learnt."""

from typing import Any

import numpy as np

from asc_keras.backend import keras
from asc_keras.errors import InputError
from asc_keras.models.graph import rebuilt
from asc_keras.models.heads import has_statistics, only_head
from asc_keras.progress import log


def started_from(parent: keras.Model, fresh: keras.Model, *, with_head: bool) -> keras.Model:
    """`fresh` with the parent's band standardisation, and its weights up to the head or to the end."""
    inherited = next((layer.get_config() for layer in parent.layers if _standardises(layer)), None)

    def make_layer(layer: Any, config: dict[str, Any]) -> Any:
        if inherited and _standardises(layer):
            config |= {name: inherited[name] for name in ("scale", "offset")}
        return type(layer).from_config(config)

    model = rebuilt(fresh, make_layer)
    # Statistics experts are fixed layers, and are fitted anew; but a layer that a user froze is handed on.
    experts = has_statistics(parent)
    old, new = (
        [layer for layer in network.layers if layer.weights and (layer.trainable or not experts)]
        for network in (parent, model)
    )
    if list(map(type, old)) != list(map(type, new)):
        raise InputError("The model's layers are not those of its system; pass the System that trained it.")
    end = len(new) if with_head else new.index(only_head(model))
    for source, target in zip(old[:end], new[:end], strict=True):
        if _same_shapes(source, target):
            target.set_weights(source.get_weights())
        else:
            log.warning("The layer %s starts afresh, because its size differs on these clips.", source.name)
    return model


def _standardises(layer: Any) -> bool:
    return isinstance(layer, keras.layers.Rescaling) and np.ndim(layer.scale) == 3


def _same_shapes(one: Any, other: Any) -> bool:
    return [weight.shape for weight in one.weights] == [weight.shape for weight in other.weights]
