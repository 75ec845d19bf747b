"""Scores and statistical tests. The reference always comes before the estimate."""
