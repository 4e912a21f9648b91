"""From readings to events and notices, for scans, live cameras and Python loops alike."""
