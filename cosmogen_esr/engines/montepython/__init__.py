"""MontePython as an engine: one Metropolis-Hastings chain for each model."""
