"""Training CCPNet. Needs the `train` extra."""
