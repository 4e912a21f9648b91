"""The model folder and the presets."""
