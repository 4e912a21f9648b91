"""The scan folder and labels."""
