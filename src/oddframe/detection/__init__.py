"""From frames to readings, and from readings to events and notices."""
