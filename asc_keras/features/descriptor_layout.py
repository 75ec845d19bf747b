"""The rows of a descriptor stack and the paper's settings, for code that needs no audio libraries."""

from asc_keras.features.deltas import REGRESSION_WEIGHTS
from asc_keras.features.settings import FeatureSettings

PAPER_DESCRIPTORS = FeatureSettings(
    kind="descriptors", sample_rate=44_100, channels=1, window_size=1764, hop=882, bands=40
)
COEFFICIENTS = 13
MFCC_NAMES = tuple(
    f"{order}mfcc-{index}" for order in ("", "delta-", "delta-delta-") for index in range(COEFFICIENTS)
)
DESCRIPTOR_NAMES = (*MFCC_NAMES, "zero-crossing-rate", "spectral-centroid", "spectral-roll-off")
CONTEXT = 2 * (len(REGRESSION_WEIGHTS) // 2)  # the frames on each side that a delta-delta sees
