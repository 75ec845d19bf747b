"""Whether the SVM should describe whole pieces or parts of them.

Parts give it more examples of a steady scene, but mislabel the silence around a lone event.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.svm import SVC

from asc_keras.classical.inner_folds import even_sample, inner_splits
from asc_keras.classical.summaries import inner_frames, statistics
from asc_keras.classical.svm import coupled_logits, kernel_margins, squared_distances
from asc_keras.classical.svm_training import pairwise_arrays, within_class_whitening
from asc_keras.systems.classical import SvmHmmRecipe

_SHORTEST_FRAMES = 50
_MOST_PIECES = 600


def cut_segments(pieces: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """Each piece's `count` equal parts, in order."""
    frames = pieces[0].shape[1] // count
    return [piece[:, part * frames : (part + 1) * frames] for piece in pieces for part in range(count)]


def choose_segments(
    recipe: SvmHmmRecipe, pieces: Sequence[np.ndarray], labels: np.ndarray, folds: np.ndarray, *, seed: int
) -> int:
    """The one of `recipe.segments` with which a plain SVM gets the most held-out pieces right."""
    counts = [count for count in recipe.segments if pieces[0].shape[1] >= count * _SHORTEST_FRAMES] or [1]
    sample = even_sample(labels, folds, _MOST_PIECES, seed)
    labels = np.unique(labels[sample], return_inverse=True)[1]
    splits = inner_splits(labels, folds[sample])
    gamma, cost = (values[len(values) // 2] for values in (recipe.gammas, recipe.costs))

    def right_answers(count: int) -> int:
        parts = [np.stack(cut_segments([pieces[row]], count)) for row in sample]
        summaries, right = np.stack([statistics(inner_frames(one)) for one in parts]), 0
        for train, held in splits:
            known, repeated = np.concatenate(summaries[train]), np.repeat(labels[train], count)
            whitening = within_class_whitening(known, repeated, strength=recipe.whitening)
            points = summaries.reshape(len(sample), count, -1) @ whitening
            machine = SVC(C=cost, gamma=gamma).fit(np.concatenate(points[train]), repeated)
            kernel = np.exp(
                -gamma * squared_distances(np.concatenate(points[held]), machine.support_vectors_)
            )
            logits = coupled_logits(kernel_margins(kernel, *pairwise_arrays(machine)))
            right += (logits.reshape(len(held), count, -1).mean(axis=1).argmax(axis=1) == labels[held]).sum()
        return right

    return max(counts, key=right_answers) if splits and counts[1:] else counts[0]
