"""Learning rates, as plain arrays with a value for each step."""

import numpy as np

_FLOOR = 1e-4  # of the peak: McDonnell and Gao go from 0.1 to 1e-5
_WARM_UP = 0.1


def learning_rates(schedule: str, peak: float, *, epochs: int, steps_per_epoch: int) -> np.ndarray:
    steps = epochs * steps_per_epoch
    if schedule == "restarts":
        ends = [0, *restart_epochs(epochs)]
        shape = np.concatenate([_cosine(length * steps_per_epoch) for length in np.diff(ends).tolist()])
    elif schedule == "halving":
        shape = 0.5 ** (5 * np.arange(steps) // steps)
    elif schedule == "cosine":
        warm = int(_WARM_UP * steps)
        shape = np.concatenate([np.arange(1, warm + 1) / (warm + 1), _cosine(steps - warm)])
    else:
        shape = np.ones(steps)
    return (peak * shape).astype(np.float32)


def restart_epochs(epochs: int) -> list[int]:
    """Where cycles end: after 2, 6, 14, 30, ... epochs, the last stretched or cut to end with the run."""
    cycles = max(1, round(np.log2(epochs + 2)) - 1)
    return [2 ** (cycle + 1) - 2 for cycle in range(1, cycles)] + [epochs]


def _cosine(steps: int) -> np.ndarray:
    return _FLOOR + (1 - _FLOOR) * (1 + np.cos(np.linspace(0, np.pi, steps))) / 2
