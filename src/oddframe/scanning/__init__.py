"""Driving the detector over files."""
