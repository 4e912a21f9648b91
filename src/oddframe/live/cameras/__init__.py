"""From each camera's stream to its events and clips."""
