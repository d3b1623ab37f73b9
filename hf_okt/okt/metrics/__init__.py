"""Local `evaluate` modules. Each file can also be given to `evaluate.load`."""
