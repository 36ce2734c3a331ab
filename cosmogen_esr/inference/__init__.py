"""Scores and rankings of fitted models, and which of them to confirm."""
