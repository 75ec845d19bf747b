"""Fitting networks: devices, schedules, checkpoints."""
