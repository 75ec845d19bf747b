"""How evenly the clips are spread over the classes."""

import numpy as np
import numpy.typing as npt
import pandas as pd

from asc_keras.errors import InputError


def class_counts(clips: pd.DataFrame) -> pd.DataFrame:
    """A row for each class, indexed by label: its `clips`, and a column for each split that is present."""
    counts = clips.groupby("scene_label").size().to_frame("clips")
    for split in ("train", "validation", "test", "unused") if "split" in clips else ():
        if (members := clips["split"] == split).any():
            counts[split] = members.groupby(clips["scene_label"].to_numpy()).sum()
    return counts


def balance_entropy(counts: pd.DataFrame | npt.ArrayLike) -> float:
    """Shannon entropy of the class sizes in nats (thesis 3.4.2): `log(k)` for `k` equal classes, 0 for one.

    `counts` is the table from `class_counts`, one of its columns, or any list of class sizes.
    """
    sizes = np.asarray(counts["clips"] if isinstance(counts, pd.DataFrame) else counts, dtype=float)
    if sizes.ndim != 1 or not (sizes >= 0).all() or not sizes.any():
        raise InputError("Expected the number of clips in each class, with at least one clip in all.")
    shares = sizes[sizes > 0] / sizes.sum()
    return float(shares @ np.log(1 / shares))
