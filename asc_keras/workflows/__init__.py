"""Whole jobs that tie the stages together."""
