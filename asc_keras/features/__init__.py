"""From waveforms to `(bands, frames, channels)` stacks, and the store that keeps them."""
