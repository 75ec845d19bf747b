"""A NumPy generator of cropped, swapped and mixed batches, over a float32 stack with deltas."""

from collections.abc import Iterator

import numpy as np


def mixup_batches(
    stacks: np.ndarray, labels: np.ndarray, crop: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    swapped = np.arange(stacks.shape[3]) ^ (stacks.shape[3] > 1)
    while True:
        for chosen in rng.permutation(len(stacks))[: len(stacks) // 32 * 32].reshape(-1, 32):
            starts = rng.integers(stacks.shape[2] - crop + 1, size=32)
            crops = [
                stacks[clip, :, start : start + crop] for clip, start in zip(chosen, starts, strict=True)
            ]
            x = np.stack([one[..., swapped] if rng.random() < 0.5 else one for one in crops])
            y, partners = labels[chosen], rng.permutation(32)
            weights = rng.beta(0.4, 0.4, (32, 1)).astype(np.float32)
            spread = weights[..., None, None]
            yield spread * x + (1 - spread) * x[partners], weights * y + (1 - weights) * y[partners]
