"""Formulas: operators, grammars, parsing, evaluation and enumeration. No cosmology."""
