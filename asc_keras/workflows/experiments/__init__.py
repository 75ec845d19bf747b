"""Experiments: many systems trained on one source, and the tables and figures that compare them."""
