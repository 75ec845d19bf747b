"""Made-up predictions tables."""

import numpy as np
import pandas as pd


def made_up_predictions(classes, *, clips=120, per_recording=4, skill=2.0, seed=0):
    """The clips and labels depend on the sizes alone; errors are shared within a recording."""
    random = np.random.default_rng(seed)
    recording = np.arange(clips) // per_recording
    reference = recording % len(classes)
    logits = random.normal(size=(recording[-1] + 1, len(classes)))[recording]
    logits += 0.5 * random.normal(size=logits.shape)
    logits[np.arange(clips), reference] += skill
    chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    names = np.array(classes)
    leading = {
        "filename": [f"audio/{number}.wav" for number in range(clips)],
        "scene_label": names[reference],
        "predicted": names[chances.argmax(axis=1)],
    }
    trailing = {"identifier": [f"r{number}" for number in recording]}
    return pd.concat(
        [pd.DataFrame(leading), pd.DataFrame(chances, columns=classes), pd.DataFrame(trailing)], axis=1
    )
