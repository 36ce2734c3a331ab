"""The HDF5 catalogue: its format, and the questions that it answers."""
