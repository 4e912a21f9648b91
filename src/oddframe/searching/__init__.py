"""Searching what moved and what changed, without reading the footage."""
