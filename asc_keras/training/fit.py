"""Fitting a network to a sampler's batches, resumably."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from asc_keras.backend import keras, tf
from asc_keras.errors import TrainingError
from asc_keras.pipeline.batches import batches_at
from asc_keras.pipeline.sampling import BatchSampler
from asc_keras.progress import log, progress_bar
from asc_keras.systems.system import Recipe
from asc_keras.training.acceleration import accelerated, adam_for
from asc_keras.training.checkpoints import Checkpoint, Checkpoints
from asc_keras.training.devices import Device
from asc_keras.training.schedules import learning_rates

History = list[dict[str, float]]


def fit_network(
    model: keras.Model,
    sampler: BatchSampler,
    recipe: Recipe,
    *,
    epochs: int,
    device: Device,
    checkpoints: Checkpoints | None = None,
    monitor: Callable[[], dict[str, float]] | None = None,
    loss: Any = "categorical_crossentropy",
    accuracy: Any = "categorical_accuracy",
) -> History:
    """Train `model` in place, from the latest checkpoint if there is one; return a row for each epoch.

    `monitor` is called after each epoch, when `model` has the current weights, for more scores.
    """
    steps = sampler.batches_per_epoch
    rates = learning_rates(recipe.schedule, recipe.learning_rate, epochs=epochs, steps_per_epoch=steps)
    with device.scope():
        twin = accelerated(model, device)
        optimizer = _optimizer(recipe, _Tabulated(rates), device)
        twin.compile(optimizer, loss, metrics=[accuracy], jit_compile="auto" if device.xla else False)
        twin.optimizer.build(twin.trainable_variables)
        history = _restore(checkpoints.latest() if checkpoints else None, twin, optimizer)
        bar = progress_bar("Training", total=epochs * steps, initial=len(history) * steps, unit="batch")

        def end_epoch(logs: dict[str, float], seconds: float) -> None:
            epoch = len(history) + 1
            if not math.isfinite(logs["loss"]):
                raise TrainingError(
                    f"The loss became {logs['loss']} in epoch {epoch}. Train into a new folder with a lower "
                    "learning_rate, or with ASC_KERAS_PRECISION=float32."
                )
            row = {"epoch": epoch, "loss": logs.pop("loss"), "accuracy": next(iter(logs.values()))}
            if monitor:
                model.set_weights(twin.get_weights())
                row |= monitor()
            bar.set_postfix(
                {name: value for name, value in row.items() if "accuracy" not in name}, refresh=False
            )
            row["learning_rate"], row["mixup_alpha"] = float(rates[epoch * steps - 1]), recipe.mixup_alpha
            history.append(
                {**row, "examples": steps * sampler.batch_size, "train_seconds": round(seconds, 3)}
            )
            if checkpoints and checkpoints.due():
                state = {name: np.array(variable) for name, variable in _state(twin, optimizer).items()}
                checkpoints.save(Checkpoint(history, state))

        if len(history) < epochs:
            remaining = tf.data.Dataset.range(len(history) * steps, epochs * steps)
            with bar:
                twin.fit(
                    batches_at(remaining, sampler, alpha=recipe.mixup_alpha, beta=recipe.mixup_beta),
                    initial_epoch=len(history),
                    epochs=epochs,
                    steps_per_epoch=steps,
                    shuffle=False,
                    verbose=0,
                    callbacks=[_Events(bar.update, end_epoch)],
                )
    weights = twin.get_weights()
    if not all(np.isfinite(weight).all() for weight in weights):
        raise TrainingError(
            "The weights are no longer finite. Train into a new folder with a lower learning_rate."
        )
    model.set_weights(weights)
    return history


class _Tabulated(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, rates: np.ndarray) -> None:
        self._rates = rates

    def __call__(self, step: Any) -> Any:
        return keras.ops.take(
            self._rates, keras.ops.minimum(keras.ops.cast(step, "int32"), len(self._rates) - 1)
        )


class _Events(keras.callbacks.Callback):
    def __init__(
        self, end_batch: Callable[[], object], end_epoch: Callable[[dict[str, float], float], None]
    ) -> None:
        super().__init__()
        self._end_batch, self._end_epoch = end_batch, end_epoch

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._began = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._end_batch()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._end_epoch(
            {name: float(value) for name, value in logs.items()}, time.perf_counter() - self._began
        )


def _optimizer(recipe: Recipe, rate: _Tabulated, device: Device) -> Any:
    if recipe.optimizer == "sgd":
        return keras.optimizers.SGD(rate, momentum=0.9, weight_decay=recipe.weight_decay or None)
    return adam_for(device)(rate, weight_decay=recipe.weight_decay or None)  # with a decay, AdamW


def _state(model: keras.Model, optimizer: Any) -> dict[str, Any]:
    """Weights, dropout's random state and the optimizer's. Only float16 adds a loss scale."""
    shared = {id(variable) for variable in (*optimizer.variables, *model.metrics_variables)}
    groups = {
        "model": [variable for variable in model.variables if id(variable) not in shared],
        "optimizer": optimizer.variables,
        "scale": [variable for variable in model.optimizer.variables if id(variable) not in shared],
    }
    return {
        f"{group}-{number}": one
        for group, variables in groups.items()
        for number, one in enumerate(variables)
    }


def _restore(checkpoint: Checkpoint | None, model: keras.Model, optimizer: Any) -> History:
    if checkpoint is None:
        return []
    for name, variable in _state(model, optimizer).items():
        saved = checkpoint.arrays.get(name)
        if saved is not None and saved.shape == tuple(variable.shape):
            variable.assign(saved.astype(variable.dtype))  # integer types differ between back ends
        elif not name.startswith("scale"):
            raise TrainingError("The checkpoint is of another network. Train into a new folder.")
    log.info("Resuming after epoch %d.", len(checkpoint.history))
    return checkpoint.history
