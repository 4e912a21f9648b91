"""From a video file or a frame folder to timed, upright pictures."""
