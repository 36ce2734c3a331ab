"""How each ansatz turns a formula into a history of dark energy."""
