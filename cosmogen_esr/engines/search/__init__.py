"""The fast engine's fits: global in the formula's parameters, profiled over the others."""
