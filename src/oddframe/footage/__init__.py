"""Video files and frame folders, read as frames at a model's size and rate."""
