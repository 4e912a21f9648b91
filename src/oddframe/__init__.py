"""Learn what is normal for a fixed camera, and show what was not."""
