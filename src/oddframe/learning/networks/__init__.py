"""The publications' networks, at whatever size a preset gives them."""
