"""The engines, which turn a model and a point into χ², behind one protocol."""
