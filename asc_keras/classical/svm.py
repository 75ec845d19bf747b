"""A trained one-against-one RBF SVM, in NumPy."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp


class Svm(NamedTuple):
    """Support vectors sorted by class, `support_counts` of each; inputs become `(x - centre) @ projection`.

    `coefficients[v, j]` is vector v's weight for its own class against class j, and `intercepts[i, j]`
    the offset in favour of class i against class j.
    """

    centre: np.ndarray
    projection: np.ndarray
    cost: np.ndarray
    gamma: np.ndarray
    support_vectors: np.ndarray
    support_counts: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def margins(self, inputs: np.ndarray) -> np.ndarray:
        """`(pieces, classes, classes)`: the decision value of each class against each other."""
        distances = squared_distances((inputs - self.centre) @ self.projection, self.support_vectors)
        kernel = np.exp(-self.gamma * distances)
        return kernel_margins(kernel, self.support_counts, self.coefficients, self.intercepts)


def kernel_margins(
    kernel: np.ndarray, support_counts: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    """`Svm.margins` from the `(pieces, support vectors)` kernel."""
    ends = np.cumsum(support_counts)[:-1]
    by_class = zip(np.split(kernel, ends, axis=1), np.split(coefficients, ends), strict=True)
    pulls = np.stack([similarities @ weights for similarities, weights in by_class], axis=1)
    return pulls - pulls.swapaxes(1, 2) + intercepts


def coupled_logits(log_odds: np.ndarray) -> np.ndarray:
    """Pairwise `(pieces, classes, classes)` log-odds to logits: p(i) is 1 / sum over j of odds(j : i)."""
    return -logsumexp(-log_odds, axis=2)


def squared_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    distances = (-2 * rows) @ columns.T
    distances += np.square(rows).sum(axis=1)[:, None]
    distances += np.square(columns).sum(axis=1)
    return np.maximum(distances, 0, out=distances)
