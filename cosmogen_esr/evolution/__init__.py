"""Genetic programming on DEAP, and the graphs that explain it. Fits come in as a callable."""
