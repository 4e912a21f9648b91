"""Rendered scenes whose answer is known."""
