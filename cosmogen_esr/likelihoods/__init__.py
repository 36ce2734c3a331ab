"""The data: a registry, one small file for each kind, and the routine that scores them."""
