"""Try every dark-energy formula up to a given complexity against cosmological data."""
