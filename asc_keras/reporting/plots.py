"""Every plot, as `asc.plots`. Each takes an optional `ax` and returns it."""

from asc_keras.reporting.rank_plots import plot_critical_difference, plot_intervals
from asc_keras.reporting.score_plots import (
    plot_class_balance,
    plot_confusion,
    plot_histories,
    plot_history,
    plot_reliability,
    plot_roc,
)
from asc_keras.reporting.signal_plots import (
    plot_before_after,
    plot_beta,
    plot_deltas,
    plot_log_mel,
    plot_mel,
    plot_mel_filters,
    plot_mfcc,
    plot_spectrogram,
    plot_waveform,
)
from asc_keras.reporting.timeline_plots import plot_explanation, plot_timeline, plot_timeline_probabilities

__all__ = [
    "plot_before_after",
    "plot_beta",
    "plot_class_balance",
    "plot_confusion",
    "plot_critical_difference",
    "plot_deltas",
    "plot_explanation",
    "plot_histories",
    "plot_history",
    "plot_intervals",
    "plot_log_mel",
    "plot_mel",
    "plot_mel_filters",
    "plot_mfcc",
    "plot_reliability",
    "plot_roc",
    "plot_spectrogram",
    "plot_timeline",
    "plot_timeline_probabilities",
    "plot_waveform",
]
