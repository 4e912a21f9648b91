"""Readers for the public data sets, as their authors distribute them."""
