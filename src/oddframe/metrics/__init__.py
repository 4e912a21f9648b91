"""Judging scores, events and boxes against labels."""
