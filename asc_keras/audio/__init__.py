"""Waveforms, always `(channels, samples)` in float32: decoding and deforming them."""
