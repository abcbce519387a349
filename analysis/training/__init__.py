"""Training and evaluation of model versions from labelled movies."""
