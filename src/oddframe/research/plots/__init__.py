"""Plots of evaluations, models and data sets."""
