"""Fitting a model to normal footage. PyTorch is imported here and nowhere else."""
