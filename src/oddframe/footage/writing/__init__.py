"""Writing video files."""
