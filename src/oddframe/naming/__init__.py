"""Asking an object detector what the things in the picture are."""
