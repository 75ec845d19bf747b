import numpy as np
import pytest

from asc_keras import SvmHmmRecipe
from asc_keras.classical.segments import choose_segments, cut_segments


def test_parts_are_equal_and_in_order():
    parts = cut_segments([np.arange(7).reshape(1, 7, 1)], 2)
    assert [part.ravel().tolist() for part in parts] == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("segments", [(1, 4), (4, 1)])
def test_whole_pieces_are_chosen_when_only_they_show_the_class(segments):
    labels = np.arange(48) % 2
    pieces = np.random.default_rng(0).normal(size=(48, 42, 200, 1))
    # Every quarter has one of two levels. Only in class 1 do the quarters of a piece disagree.
    levels = np.where(labels[:, None], [1, -1, 1, -1], 1) * np.where(np.arange(48) % 4 < 2, 3, -3)[:, None]
    pieces += np.repeat(levels, 50, axis=1)[:, None, :, None]
    assert (
        choose_segments(SvmHmmRecipe(segments=segments), list(pieces), labels, np.arange(48) // 12, seed=0)
        == 1
    )
