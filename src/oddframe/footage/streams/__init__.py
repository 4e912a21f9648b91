"""Frames as they come, from a live camera or a caller's loop."""
