"""Acoustic scene classification with Keras."""

__version__ = "0.1.0"
